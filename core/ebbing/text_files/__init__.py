"""Text files as people save them: encodings, CSV and JSON."""
