"""Named operations that span Ebbing's own stores and other products'."""
