"""Values stored under keys, as agent frameworks use them. The adapters reach a store only through this package."""
