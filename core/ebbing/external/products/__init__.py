"""One module or folder a product. Each has a `PRODUCT`, which pyproject.toml registers as an entry point."""
