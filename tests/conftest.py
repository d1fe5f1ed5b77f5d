import os
from pathlib import Path

import pytest
from support import Userbench, unavailable


@pytest.fixture
def userbench(tmp_path):
    product = Userbench(tmp_path)
    yield product
    product.stop_started()


@pytest.fixture
def two_cores():
    """A list of two usable CPUs that are not threads of one core."""
    by_core = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in sorted(os.sched_getaffinity(0), reverse=True)
    }
    cpus = sorted(by_core.values())
    if len(cpus) < 2:
        unavailable("this machine has one core")
    return f"{cpus[0]},{cpus[1]}"
