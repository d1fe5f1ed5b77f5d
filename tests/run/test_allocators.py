import subprocess
import sys

import pytest
from support import BIN, QUICK, ROOT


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


def test_the_pool_spares_resnet50_its_page_faults(userbench):
    flags = "-m resnet50 -b 8 --allocator system,pool --nwarmup 3 --niter 2"
    stock, pool = (case["processes"][0] for case in userbench.json(f"run cpu {flags}")["cases"])
    assert pool["usage"]["page_faults"] < 20 < stock["usage"]["page_faults"]
    assert pool["peak_rss_bytes"] < 1.5 * stock["peak_rss_bytes"]


def test_the_pool_is_clean_under_thread_sanitizer():
    done = subprocess.run([BIN / "pool-stress"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_python_can_load_the_pool():
    program = f"""
import resource, torch
earlier = torch.ones(5)
torch.ops.load_library("{BIN.parent}/lib/libuserbench-pool.so")
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    total = torch.ones(1 << 25).sum() + earlier.sum()
del earlier
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before, int(total) >> 25)
"""
    faults, total = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (int(faults) < 20, total) == (True, "1")


def test_the_python_worker_takes_an_allocator(userbench):
    flags = f"--worker {ROOT}/scripts/python_worker.py --allocator pool -b 1 --dim image=32 {QUICK}"
    summary = userbench.json(f"run cpu -m resnet18 {flags}")
    assert summary["environ"]["allocator"] == "pool"
    assert summary["cases"][0]["processes"][0]["usage"]["user_ms"] > 0
