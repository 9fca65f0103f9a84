"""Ways for agent frameworks to use a store. Each module needs its own extra."""
