"""Any table: CSV and its relatives, workbooks, JSON, JSON Lines and SQLite."""
