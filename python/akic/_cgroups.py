"""The limits that Linux control groups set, as in a container or a SLURM job."""

from collections.abc import Iterator
from pathlib import Path


def _settings(root: Path, controller: str, new: str, *old: str) -> Iterator[list[int]]:
    """Yield a limit's numbers in this process's group and each above it, where one is set.

    `new` is their file in version 2, and `old` their files in version 1.
    """
    listing, mounted = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            files = [mounted / controller / folder / own for own in old]
            files = files if controllers else [mounted / folder / new]
            words = [word for file in files if file.exists() for word in file.read_text().split()]
            if words and words[0].isdigit():
                yield list(map(int, words))


def memory_limits(root: Path = Path("/")) -> list[int]:
    """Return them in bytes."""
    return [own[0] for own in _settings(root, "memory", "memory.max", "memory.limit_in_bytes")]


def cpu_limits(root: Path = Path("/")) -> list[int]:
    """Return them in cores, rounded up."""
    found = _settings(root, "cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return [-(-quota // period) for quota, period in found]
