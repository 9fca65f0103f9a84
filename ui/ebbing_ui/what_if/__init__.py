"""What another policy would do, and what changes between two dates."""
