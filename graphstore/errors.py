"""Errors whose message is meant for the user, in this package and those above it."""


class InputError(ValueError):
    """A file, an argument or a setting cannot be used. The message says where and why."""


class StoreError(InputError):
    """A store is missing, damaged or of an unknown format."""
