"""The Policy view."""
