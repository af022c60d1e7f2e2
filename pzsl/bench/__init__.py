"""What `pzsl bench` runs and shows."""
