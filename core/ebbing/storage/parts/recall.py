"""Tables for recall."""

TABLES = ""
