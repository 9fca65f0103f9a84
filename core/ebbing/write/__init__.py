"""Writing memories and the versions of their sources."""
