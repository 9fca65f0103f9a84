"""The Privacy view."""
