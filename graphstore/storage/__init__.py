"""Zarr v3 on disk: checksummed metadata, mappable arrays and atomic folders."""
