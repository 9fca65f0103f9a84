"""Reading other programs' SQLite files, and what lies in their unused space."""
