"""Tables for approvals."""

TABLES = ""
