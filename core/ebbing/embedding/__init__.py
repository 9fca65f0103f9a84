"""Turning text into vectors: with the built-in model, or with any function."""
