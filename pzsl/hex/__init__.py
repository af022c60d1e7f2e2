"""Hierarchy-and-exclusion graphs (Deng et al. 2014): building them, and exact inference."""
