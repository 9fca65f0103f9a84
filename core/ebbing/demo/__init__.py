"""The demo store. All of its data is invented."""
