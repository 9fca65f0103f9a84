"""Other products' memory: reading it, showing it and erasing from it."""
