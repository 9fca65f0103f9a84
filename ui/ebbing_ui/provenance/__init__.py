"""The Provenance view."""
