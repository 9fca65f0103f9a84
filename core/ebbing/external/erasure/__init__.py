"""Erasing from another product's store, where it lies."""
