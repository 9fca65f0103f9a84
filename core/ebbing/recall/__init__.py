"""What an agent gets back, and what it may do with it."""
