"""The only SQL for Ebbing's own file."""
