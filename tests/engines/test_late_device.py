"""Timing on a GPU, against a stand-in that finishes its work late."""

import sys
from pathlib import Path

import pytest
from support import QUICK, compile_library, load, shared_data

pytestmark = pytest.mark.slow

MODEL = """\
import time, torch
import late_gpu

def forward(ms=20, size=2e9):
    late_gpu.allocate(size)
    return lambda: late_gpu.launch(ms)

def loop():
    late_gpu.allocate(1)
    def step():
        time.sleep(0.02)
        late_gpu.launch(30)
    return dict(step=step)

def anywhere():
    return forward() if late_gpu.is_available() else lambda: None

def late():
    return lambda: late_gpu.allocate(1)
"""
SCRIPT = """\
import time, torch
import late_gpu

late_gpu.allocate(1e9)
optimizer = torch.optim.SGD([torch.zeros(1)])
while True:
    time.sleep(0.02)
    late_gpu.launch(30)
    optimizer.step()
"""
# A GPU that draws 100 W, is at its power limit, and has three users.
NVML = """
#include <chrono>
#include <cstring>
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByUUID(const char*, void**) { return 0; }
int nvmlDeviceGetTotalEnergyConsumption(void*, unsigned long long* millijoules) {
  *millijoules = std::chrono::steady_clock::now().time_since_epoch().count() / 10000;
  return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void*, long* bits) { return *bits = 4, 0; }
int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, void*) { return *count = 3, 7; }
}
"""


@pytest.fixture
def user(userbench, monkeypatch):
    userbench.write("net.py", MODEL)
    userbench.write("train.py", SCRIPT)
    stand_in = Path(__file__).parents[1] / "support/late_gpu.py"
    folder = userbench.write("site/late_gpu.py", stand_in.read_text()).parent
    userbench.write("site/sitecustomize.py", "import late_gpu\n")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return userbench


@pytest.mark.parametrize("line", ["run cuda", "run cpu --device cuda:0"])
def test_a_step_ends_when_the_device_has_finished(user, line):
    summary = user.json(f"{line} -m net.py:forward --name net {QUICK}")
    (case,) = summary["cases"]
    assert summary["name"] == "cuda" and case["command"].startswith("userbench run cuda ")
    assert (case["settings"]["device"], case["settings"]["gpu"]) == ("cuda", "Late GPU")
    assert 20 <= summary["metrics"]["net-eval_latency"] < 30
    assert summary["metrics"]["net-eval_gmem"] == 2


@pytest.mark.parametrize(
    "subject", ["cuda -m net.py:loop -t train", f"-- {sys.executable} train.py"]
)
def test_a_loop_keeps_the_overlap_of_host_and_device(user, subject):
    suite, _, command = subject.partition("-- ")
    metrics = user.json(f"run {suite} --niter 30", after=command and f"-- {command}")["metrics"]
    times = [ms for key, ms in metrics.items() if key.endswith(("_latency", "_sustained"))]
    assert len(times) == 2 and all(29.9 < ms < 42 for ms in times)


def test_run_cpu_hides_the_gpus(user):
    (case,) = user.json(f"run cpu -m net.py:anywhere {QUICK}")["cases"]
    assert "device" not in case["settings"]
    (case,) = user.json(f"run cpu -m net.py:forward {QUICK}", status=3)["cases"]
    assert "use 'run cuda'" in case["error"]


def test_a_comparison_leaves_a_model_where_its_code_put_it(user):
    sides = "--control='--param ms=10' --treatment='--param ms=40'"
    result = user.json(f"ab -m net.py:forward {sides} --niter 15 --budget 0.1", status=1)
    assert result["rows"][0]["control"] >= 10 and 3 < result["rows"][0]["ratio"] < 4.1


def test_sides_that_do_not_fit_together_run_one_after_the_other(user):
    sides = "--control='--param ms=10' --treatment='--param ms=40'"
    flags = "--device cuda --param size=5e10 --niter 3 --budget 0.1"
    result = user.json(f"ab -m net.py:forward {sides} {flags}", status=1)
    assert any("one after the other" in x and "GPU is out of memory" in x for x in result["notes"])


def test_a_race_gives_commands_that_use_the_gpu_and_exports_nothing_to_the_cpu(user):
    flags = "--backend eager,torchscript --precision fp32 --budget 0.1"
    eager, exported = user.json(f"race -m net.py:forward {flags}")["cases"]
    assert "--device cuda" in eager["command"] and "add --device cuda" in exported["error"]


def test_a_request_is_answered_when_the_device_has_finished(user):
    metrics = user.json("run serve -m net.py:forward --device cuda --concurrency 1 --niter 5")
    assert all(ms >= 20 for key, ms in metrics["metrics"].items() if key.endswith("_p50"))
    assert any(key.endswith("_p50") for key in metrics["metrics"])


def test_a_gpu_that_only_a_step_uses_is_not_missed(user):
    (case,) = user.json(f"run serve -m net.py:late --concurrency 1 {QUICK}", status=3)["cases"]
    assert "add --device cuda" in case["error"]


def test_work_that_stays_on_the_cpu_is_not_saved_as_a_gpus(user):
    (case,) = user.json(f"run cuda -m net.py:forward --param size=0 {QUICK}", status=3)["cases"]
    assert "nothing on the GPU" in case["error"]


def test_a_process_that_has_been_profiled_is_not_timed(user):
    summary = user.json(f"run cuda -m net.py:forward --name net {QUICK} --profile-iters 0")
    assert summary["cases"][0]["profile"]["steps"] == [0]
    assert summary["metrics"]["net-eval_latency"] < 30


def test_the_sensors_give_energy_and_name_what_disturbs(user, monkeypatch):
    folder = user.write("driver/empty", "").parent
    compile_library(folder, NVML).rename(folder / "libnvidia-ml.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    summary = user.json("run cuda -m net.py:forward --name net --niter 200")
    assert summary["metrics"]["net-eval_energy"] == pytest.approx(100 * 0.02, rel=0.4)
    notes = " ".join(summary["cases"][0]["notes"])
    assert "power limit" in notes and "Another program" in notes


def test_a_saved_profile_and_its_trace_keep_the_kernels(user):
    real = shared_data("gpu/no_tensor_cores.json.gz")
    flags = f"--param ms=11 --name net {QUICK} --profile-shapes --env LATE_GPU_TRACE={real}"
    (case,) = user.json(f"run cuda -m net.py:forward {flags} --profile-iters 4")["cases"]
    explanation = user.json("explain latest")
    assert explanation["findings"][0]["kind"] == "no_tensor_cores"
    assert "is_busy_at_least" not in explanation["cases"][0]
    (saved,) = user.folder.glob("results/cuda/*/net-eval/trace/trace.json")
    again, first = (user.json(f"trace table {x} --group-by shape") for x in (saved, real))
    assert again["device_rows"] == first["device_rows"]
    assert len(case["profile"]["device_steps"]) == 3 and "ac2g" in str(load(saved))


def test_a_comparison_finds_its_cause_among_the_kernels(user):
    traces = (shared_data(f"gpu/{x}.json.gz") for x in ("odd_shapes_mended", "odd_shapes"))
    control, treatment = (f"--env LATE_GPU_TRACE={file}" for file in traces)
    sides = f"--control='--param ms=1 {control}' --treatment='--param ms=9 {treatment}'"
    result = user.json(f"ab -m net.py:forward {sides} --niter 3 --budget 0.1", status=1)
    assert result["rows"][0]["causes"][0]["name"] == "aten::addmm on the GPU"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run cuda -m resnet18 --device cpu", "use 'run cpu'"),
        ("run cuda -m resnet18 --precision int8", "only on a CPU"),
        ("run cuda -m resnet18 --engine libtorch", "needs the Python engine"),
        ("run cpu -m resnet18 --device gpu", "cuda"),
        ("run cpu -m net.py:forward --backend cudagraph", "add --device cuda"),
    ],
)
def test_what_a_device_cannot_do_is_refused(user, line, words):
    assert words in user(line, status=2).stderr


def test_a_pytorch_without_cuda_says_so(userbench):
    userbench.write("net.py", "def make():\n    return lambda: 0\n")
    (case,) = userbench.json("run cuda -m net.py:make", status=3)["cases"]
    assert "built without CUDA" in case["error"]
