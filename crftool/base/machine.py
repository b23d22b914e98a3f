"""How many CPUs and how much memory this process may use, container limits included."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")

# In versions 2 and 1 of control groups: the files of limits and of usage, and the prefix of the statistics.
MEMORY_FILES = (
    (("memory.max", "memory.high"), "memory.current", ""),
    (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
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


def thread_count(asked: int | None) -> int:
    return usable_cpus() if asked is None else asked


def free_memory() -> int:
    """Bytes that can still be allocated."""
    import psutil  # tagging never asks, and should not pay for the import

    free: list[int] = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        free += _room_in(group)
    if sys.platform == "linux":
        process = psutil.Process()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            free.append(address_space - process.memory_info().vms)
    return max(min(free), 0)


def memory_within(budget: int | None) -> int:
    """Likewise, if all that this process holds is to stay within the budget."""
    import psutil

    if budget is None:
        return free_memory()
    held: int = psutil.Process().memory_info().rss
    return max(min(free_memory(), budget - held), 0)


def _room_in(group: Path) -> Iterator[int]:
    """Under each of a group's limits. The kernel frees page cache when memory is needed, active or not."""
    words = _words(group / "memory.stat")
    statistics = dict(zip(words[::2], words[1::2], strict=False))
    for limit_files, usage_file, prefix in MEMORY_FILES:
        limits = [word for name in limit_files for word in _words(group / name)]
        limits.append(statistics.get("hierarchical_memory_limit", "max"))  # of ancestors that we cannot see
        cache = sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
        for usage in _words(group / usage_file):
            yield from (int(limit) - int(usage) + cache for limit in limits if limit.isdigit())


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
        group = Path(path.lstrip("/"))
        mounts = [] if controllers else [CGROUP_ROOT]
        if controller in controllers.split(","):  # its folder may list the controllers in any order, or one
            mounts = [each for each in CGROUP_ROOT.glob("*") if controller in each.name.split(",")]
        yield from (mount / folder for mount in mounts for folder in (group, *group.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
