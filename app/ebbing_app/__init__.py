"""The ways in: the command line, and starting the window."""
