"""What the window shows only for another product's store."""
