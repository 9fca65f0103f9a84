"""The Erasure view of another product's store."""
