"""The Erasure view."""
