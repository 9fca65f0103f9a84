"""Seeing a store's keys, and handing them to other accounts and reviewers."""
