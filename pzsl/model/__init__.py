"""The visual module, the two label GCNs and the losses that join them."""
