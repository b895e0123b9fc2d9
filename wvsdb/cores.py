"""How many processes or threads to start."""

import os


def available_cores() -> int:
    """The cores that this process may use, which a container or a batch system may limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
