"""All SQL for a store. The modules here are shared by back ends, and `sqlite/` is the one that there is."""
