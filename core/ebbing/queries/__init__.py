"""Looking at a store. Nothing here changes or reinforces a memory."""
