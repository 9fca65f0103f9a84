"""Backups, restoring them, and replaying the ledger on an outdated copy."""
