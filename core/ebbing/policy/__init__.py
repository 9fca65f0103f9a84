"""The rules for each kind of memory."""
