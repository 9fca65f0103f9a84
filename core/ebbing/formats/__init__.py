"""Other products' stores, one module a format."""
