import platform

import pytest

from crftool.base import machine


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/outer/inner\n",
            {
                "outer/inner/memory.max": "max",
                "outer/memory.max": "5000",
                "outer/memory.current": "3000",
                "outer/memory.stat": "anon 1\ninactive_file 500\n",
                "outer/cpu.max": "50000 100000",
            },
        ),
        (
            "0::/\n",
            {
                "memory.max": "9000",
                "memory.high": "4000",
                "memory.current": "3500",
                "memory.stat": "anon 1500\ninactive_file 500\nactive_file 1500\n",
                "cpu.max": "100000 100000",
            },
        ),
        (
            "4:memory:/hidden\n3:cpu,cpuacct:/hidden\n",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/memory.usage_in_bytes": "2500",
                "memory/memory.stat": "hierarchical_memory_limit 3000\ntotal_active_file 2000\n",
                "cpuacct,cpu/cpu.cfs_quota_us": "100000",
                "cpuacct,cpu/cpu.cfs_period_us": "100000",
            },
        ),
        (
            "4:memory:/box\n3:cpu,cpuacct:/box\n",
            {
                "memory/memory.limit_in_bytes": "3000",
                "memory/memory.usage_in_bytes": "500",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_container_limits_count(tmp_path, monkeypatch, membership, files):
    for name, content in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    assert (machine.free_memory(), machine.usable_cpus()) == (2500, 1)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators cannot be trimmed")
def test_freed_memory_does_not_count_against_the_budget(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 1 << 50)
    before = machine.memory_within(1 << 40)
    blocks = [b"x" * size for size in [50_000] * 2_000]
    assert before - machine.memory_within(1 << 40) > 50e6
    blocks = blocks[99::100]  # Those that stay keep the heap from shrinking by itself.
    assert before - machine.memory_within(1 << 40) < 20e6
