"""Deleting what has had its day, and trying other policies on the real history."""
