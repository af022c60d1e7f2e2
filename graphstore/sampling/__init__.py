"""Neighbour-limited k-hop sampling, as a pure function of the seed."""
