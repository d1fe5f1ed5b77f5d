import subprocess
import sys

import pytest
from support import BIN, QUICK, forbid_huge_pages


@pytest.mark.slow
def test_each_allocator_is_really_active_and_can_be_profiled(userbench):
    names = ["system", "jemalloc", "tcmalloc", "pool"]
    flags = f"--allocator {','.join(names)} -t train {QUICK} --profile-memory"
    summary = userbench.json(f"run cpu -m tiny.yaml {flags}")
    for name, case in zip(names, summary["cases"], strict=True):
        assert case["id"] == f"tiny-train-allocator={name}"
        assert case.get("environ", summary["environ"])["allocator"] == name
        assert any(row["self_bytes"] for row in case["profile"]["rows"])


@pytest.mark.parametrize("name", ["tcmalloc", "pool"])
def test_an_allocator_holds_in_process_too(userbench, name):
    summary = userbench.json(f"run cpu -m tiny.yaml --allocator {name} --in-process {QUICK}")
    assert summary["environ"]["allocator"] == name


def test_an_allocator_that_did_not_load_is_an_error(userbench):
    worker = userbench.write(
        "bare", f'#!/bin/sh\nunset LD_PRELOAD\nexec "{BIN}/userbench-worker" --serve\n'
    )
    worker.chmod(0o755)
    flags = f"--worker bare --allocator jemalloc {QUICK}"
    summary = userbench.json(f"run cpu -m tiny.yaml {flags}", status=3)
    assert "jemalloc did not take effect" in summary["cases"][0]["error"]
    assert summary["metrics"] == {}


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_the_pool_spares_resnet50_its_page_faults(userbench):
    def measure(allocator, warmup):
        # On several threads, the order of allocations would follow the scheduler.
        flags = f"-m resnet50 -b 8 --threads 1 --allocator {allocator} --nwarmup {warmup} --niter 2"
        summary = userbench.json(f"run cpu {flags}", preexec_fn=forbid_huge_pages)
        return summary["cases"][0]["processes"][0]

    stock = measure("system", warmup=1)
    # The kernel may take pages from any one process. A fault of the pool's shows in all three.
    for _ in range(3):
        pool = measure("pool", warmup=3)
        if pool["usage"]["page_faults"] < 20:
            break
    assert pool["usage"]["page_faults"] < 20 < stock["usage"]["page_faults"]
    assert pool["peak_rss_bytes"] < 1.5 * stock["peak_rss_bytes"]


@pytest.mark.slow
def test_the_pool_is_clean_under_thread_sanitizer():
    done = subprocess.run([BIN / "pool-stress"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@pytest.mark.slow
def test_python_can_load_the_pool():
    program = f"""
import resource, torch
earlier = torch.ones(5)
torch.ops.load_library("{BIN.parent}/lib/libuserbench-pool.so")
faults = []
for _ in range(5):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    total = torch.ones(1 << 25).sum() + earlier.sum()
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
del earlier
print(min(faults), int(total) >> 25)
"""
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, text=True, preexec_fn=forbid_huge_pages)
    faults, total = printed.split()
    assert (int(faults) < 20, total) == (True, "1")


@pytest.mark.slow
def test_the_python_engine_takes_an_allocator(userbench):
    flags = f"--engine python --allocator pool -b 1 --dim image=32 {QUICK}"
    summary = userbench.json(f"run cpu -m resnet18 {flags}")
    assert summary["environ"]["allocator"] == "pool"
    assert summary["cases"][0]["processes"][0]["usage"]["user_ms"] > 0
