"""A trained model on new photos."""
