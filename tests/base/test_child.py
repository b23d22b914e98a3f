import os
import time

import psutil
import pytest

from crftool.base import child
from crftool.base.child import Child, ChildError


def test_one_process_takes_the_calls_and_a_failure_costs_only_its_own():
    helper = Child()
    first = helper.call("os:getpid")
    assert helper.call("os:getpid") == first != os.getpid()
    assert helper.call("builtins:print", "stray") is None
    assert helper.call("builtins:bytes", 10**6) == bytes(10**6)
    with pytest.raises(ChildError, match="ValueError"):
        helper.call("builtins:int", "x")
    with pytest.raises(ChildError, match="status"):
        helper.call("os:abort")
    killed = psutil.Process(helper.call("os:getpid"))
    killed.kill()
    while killed.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)
    assert helper.call("builtins:int", "7") == 7
    helper.stop()


def test_progress_arrives_before_the_result():
    helper, seen = Child(), []
    assert helper.call("crftool.base.child:report", 0.5, on_progress=seen.append) is None
    assert seen == [0.5]
    helper.stop()


def test_an_idle_process_ends(monkeypatch):
    monkeypatch.setattr(child, "IDLE_SECONDS", 0)
    pid = Child().call("os:getpid")
    for _ in range(3000):
        if not psutil.pid_exists(pid):
            return
        time.sleep(0.01)
    pytest.fail("it is still running")
