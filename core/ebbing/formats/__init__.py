"""Other programs' files. `detection.detect` turns a path into a `foreign.Source`; formats are listed in `products`."""
