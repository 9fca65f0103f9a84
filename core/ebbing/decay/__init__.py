"""Strength and status as pure functions of recorded events and a time."""
