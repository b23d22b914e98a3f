"""How many CPUs and how much memory this process may use, container limits included."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")

# The files of a control group's limit and usage, and its statistic of reclaimable cache: versions 2 and 1.
MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cpus() -> int:
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        share = _words(group / "cpu.max") or [
            *_words(group / "cpu.cfs_quota_us"),
            *_words(group / "cpu.cfs_period_us"),
        ]
        if len(share) == 2 and share[0].isdigit():
            counts.append(math.ceil(int(share[0]) / int(share[1])))
    return min(counts)


def free_memory() -> int:
    """Bytes that can still be allocated."""
    import psutil  # tagging never asks, and should not pay for the import

    free: list[int] = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        for limit_file, usage_file, cache_key in MEMORY_FILES:
            limit, usage = _words(group / limit_file), _words(group / usage_file)
            if limit and limit[0].isdigit() and usage:
                statistics = _words(group / "memory.stat")
                cache = int(statistics[statistics.index(cache_key) + 1]) if cache_key in statistics else 0
                free.append(int(limit[0]) - int(usage[0]) + cache)
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - process.memory_info().vms)
    return max(min(free), 0)


def peak_memory() -> int:
    """The most bytes that this process has held."""
    status = _words(Path("/proc/self/status"))
    if "VmHWM:" in status:  # getrusage would count what the parent held before this process began
        return 1024 * int(status[status.index("VmHWM:") + 1])
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's groups and their ancestors, any of which may set a limit."""
    for entry in _words(CGROUP_MEMBERSHIP):
        controllers, _, path = entry.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / folder for folder in (group, *group.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
