"""The Lab view."""
