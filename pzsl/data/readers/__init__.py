"""Annotation files of every kind, as triplets."""
