"""What only a person holding the review key may do."""
