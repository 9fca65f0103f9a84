"""An open store: its file, keys and anchor, and the transactions every use case runs in."""
