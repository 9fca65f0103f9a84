"""Reading and verifying the store's history."""
