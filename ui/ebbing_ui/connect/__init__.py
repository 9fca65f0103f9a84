"""Connecting agents, and watching them work."""
