"""What the views share: the open store, the lens, the selection and background work."""
