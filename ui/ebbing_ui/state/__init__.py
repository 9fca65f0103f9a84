"""What the views share: the open store, the view filter, the selection and background work."""
