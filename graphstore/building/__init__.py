"""Building a store from edges in any order, within a memory budget."""
