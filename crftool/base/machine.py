"""The CPUs and memory that this process may use, within any container's limits."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")

# Versions 2 and 1 of control groups each have files of limits, a file of usage, and a prefix for statistics.
MEMORY_FILES = (
    (("memory.max", "memory.high"), "memory.current", ""),
    (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
)


def usable_cpus() -> int:
    """Return the number of CPUs that this process may use, given its affinity and any CPU quota."""
    counts = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        version_1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        match _words(group / "cpu.max") or version_1:
            case [quota, period] if quota.isdigit():
                counts.append(math.ceil(int(quota) / int(period)))
    return min(counts)


def thread_count(asked: int | None) -> int:
    return usable_cpus() if asked is None else asked


def free_memory() -> int:
    """Return the number of bytes that this process can still allocate."""
    import psutil  # Tagging never calls this, and should not pay for the import.

    free: list[int] = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        free += _free_in_group(group)
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - process.memory_info().vms)
    return max(min(free), 0)


def memory_within(budget: int | None) -> int:
    """Return the number of bytes that this process can still allocate, if it may hold `budget` in all."""
    import psutil

    if budget is None:
        return free_memory()
    # glibc keeps freed memory for reuse, and that would count as held.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    held: int = psutil.Process().memory_info().rss
    return max(min(free_memory(), budget - held), 0)


def _free_in_group(group: Path) -> Iterator[int]:
    """Yield the bytes that are free under each of a control group's memory limits.

    Page cache counts as free, active or not, since Linux gives it up when memory is needed.
    """
    words = _words(group / "memory.stat")
    statistics = dict(zip(words[::2], words[1::2], strict=False))
    for limit_files, usage_file, prefix in MEMORY_FILES:
        limits = [word for name in limit_files for word in _words(group / name)]
        # This statistic covers the ancestors that a container cannot see.
        limits.append(statistics.get("hierarchical_memory_limit", "max"))
        cache = sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
        for usage in _words(group / usage_file):
            yield from (int(limit) - int(usage) + cache for limit in limits if limit.isdigit())


def peak_memory() -> int:
    """Return the most bytes that this process has held."""
    status = _words(Path("/proc/self/status"))
    if "VmHWM:" in status:  # getrusage would count what the parent held before this process began.
        return 1024 * int(status[status.index("VmHWM:") + 1])
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control groups and their ancestors; any may set a limit."""
    for entry in _words(CGROUP_MEMBERSHIP):
        controllers, _, path = entry.partition(":")[2].partition(":")
        group = Path(path.lstrip("/"))
        mounts = [] if controllers else [CGROUP_ROOT]
        if controller in controllers.split(","):  # A folder's name may list several, in any order.
            mounts = [each for each in CGROUP_ROOT.glob("*") if controller in each.name.split(",")]
        yield from (mount / folder for mount in mounts for folder in (group, *group.parents))


def _words(path: Path) -> list[str]:
    """Return the words of a file, or none if it cannot be read."""
    try:
        return path.read_text().split()
    except OSError:
        return []
