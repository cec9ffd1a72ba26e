"""How much memory the machine, or the container in it, has."""

from akic._cgroups import memory_limits


def total_memory() -> int:
    import psutil

    return int(min([psutil.virtual_memory().total, *memory_limits()]))


def free_memory() -> int:
    """Return the bytes that this process could still take."""
    import psutil

    own = psutil.Process().memory_info().rss
    return int(max(0, min(psutil.virtual_memory().available, total_memory() - own)))
