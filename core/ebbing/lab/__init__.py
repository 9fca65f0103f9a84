"""The forgetting tests."""
