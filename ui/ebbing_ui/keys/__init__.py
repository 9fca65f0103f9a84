"""The Keys tab of the Audit view."""
