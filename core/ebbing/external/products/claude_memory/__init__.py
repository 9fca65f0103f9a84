"""The memory folder of Claude's tool or of Claude Code."""
