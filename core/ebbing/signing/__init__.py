"""Keys, signatures, the two chains and their anchor."""
