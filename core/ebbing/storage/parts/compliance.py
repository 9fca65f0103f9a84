"""Tables for compliance."""

TABLES = ""
