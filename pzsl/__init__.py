"""Predicate zero-shot learning: datasets, region features, training and evaluation."""
