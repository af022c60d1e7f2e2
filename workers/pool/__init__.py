"""Ray actors that serve samples, and the client that asks them."""
