"""Everything that the window, the commands and the MCP server can do, as named operations on plain values."""
