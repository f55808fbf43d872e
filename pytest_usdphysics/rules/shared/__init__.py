"""What rules are made of, and the helpers that they share."""
