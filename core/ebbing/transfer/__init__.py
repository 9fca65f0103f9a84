"""Moving memories in and out: import, export, and looking at another product's store."""
