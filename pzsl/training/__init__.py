"""Settings, run folders and the one training loop."""
