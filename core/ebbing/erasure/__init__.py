"""Erasing on request, and proving it."""
