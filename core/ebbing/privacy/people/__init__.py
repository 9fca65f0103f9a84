"""Whom a store knows about."""
