"""The Privacy view of another product's store."""
