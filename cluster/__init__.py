"""Ray plumbing for any model: connect, launch DDP workers, keep checkpoints."""

from graphstore.lazy import lazy_exports

__getattr__ = lazy_exports(
    __name__, {"Rank": "rank", "connect": "connection", "launch": "launcher"}
)
