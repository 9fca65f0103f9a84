"""Chroma's folder."""
