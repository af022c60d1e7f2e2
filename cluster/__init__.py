"""Ray plumbing for any model: jobs, DDP workers, checkpoints, and work spread over nodes."""

from graphstore.lazy import lazy_exports

__getattr__ = lazy_exports(
    __name__,
    {
        "Checkpoint": "checkpoint",
        "Jobs": "jobs",
        "Rank": "rank",
        "Spread": "spread",
        "check_reach": "reach",
        "connect": "connection",
        "launch": "launcher",
    },
)
