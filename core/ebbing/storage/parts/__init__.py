"""The tables that format 2 adds."""
