"""Dialogs for opening, importing and exporting."""
