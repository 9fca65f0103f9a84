"""Read-only queries for browsing a store. Nothing here changes or reinforces a memory."""
