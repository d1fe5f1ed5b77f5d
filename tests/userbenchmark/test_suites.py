"""The suites of microbenchmarks, and a plugin's."""

import os

import pytest
import torch
from support import BIN, load, program, with_own_mounts
from test_stability import validate
from torch.utils.flop_counter import FlopCounterMode

EXAMPLE = BIN / "example-suite.so"
ONCE = "--benchmark_repetitions=1 --benchmark_min_time=1x"


def ids(userbench, flags):
    return [case["id"] for case in userbench.json(f"run {flags} --dryrun")["cases"]]


def test_every_operator_runs_both_ways_on_drawn_shapes(userbench):
    result = userbench.json(f"run operators --fuzz 1 --seed 3 {ONCE} --in-process")
    assert len(result["cases"]) == 32
    for case in result["cases"]:
        assert result["metrics"][f"{case['id']}_latency"] > 0
        if case["settings"]["pass"] == "forward":
            assert result["metrics"][f"{case['id']}_bandwidth"] > 0
    last = result["cases"][-1]
    (again,) = userbench.json(last["command"].removeprefix("userbench "))["cases"]
    assert (again["id"], again["workload"]) == (last["id"], last["workload"])
    assert ids(userbench, "operators --fuzz 1") != [case["id"] for case in result["cases"]]


@pytest.mark.slow
def test_rates_follow_from_pythons_flops_and_the_native_json(userbench):
    userbench.write("s.yaml", "shape: {matmul: [8x16x4], conv2d: 2x3x9x9x5x2}\n")
    flags = "--benchmark_repetitions=3 --benchmark_min_time=5x --benchmark_out=native.json"
    result = userbench.json(f"run operators -c s.yaml {flags}")
    validate(result)
    native = load(userbench.folder / "native.json")
    assert native == load(next(userbench.folder.glob("results/operators/*/*.native.json")))
    medians = [entry for entry in native["benchmarks"] if entry.get("aggregate_name") == "median"]

    flops = []
    for shapes, op in (
        (((8, 16), (16, 4)), torch.matmul),
        (((2, 3, 9, 9), (5, 3, 2, 2)), lambda x, w: torch.conv2d(x, w, padding=1)),
    ):
        with FlopCounterMode(display=False) as forward:
            output = op(*(torch.rand(shape, requires_grad=True) for shape in shapes))
        with FlopCounterMode(display=False) as backward:
            output.sum().backward()
        flops += [forward.get_total_flops(), backward.get_total_flops()]
    for case, median, count in zip(result["cases"], medians, flops, strict=True):
        latency = result["metrics"][f"{case['id']}_latency"]
        assert (len(case["processes"][0]["steps_ms"]), case["processes"][0]["runs_per_step"]) == (
            3,
            5,
        )
        assert latency == pytest.approx(median["real_time"] / 1e6)
        assert result["metrics"][f"{case['id']}_gflops"] == pytest.approx(count / latency / 1e6)
    assert result["cases"][0]["processes"][0]["bytes"] == 4 * (8 * 16 + 16 * 4 + 8 * 4)
    assert len({case["processes"][0]["pid"] for case in result["cases"]}) == 4

    rows = userbench.json("compare latest latest")["rows"]
    assert [row["derived"] for row in rows] == [False, True, True] * 4
    assert "matmul-8x16x4" in userbench("show native.json").stdout


def test_google_benchmarks_filter_is_a_regular_expression(userbench):
    assert ids(userbench, "operators '--benchmark_filter=^(bmm|gelu).*forw'") == [
        "bmm-12x128x64x128-float32-forward",
        "gelu-512x3072-float32-forward",
    ]
    assert ids(userbench, "operators --op bmm --benchmark_filter=-forward") == [
        "bmm-12x128x64x128-float32-backward"
    ]
    assert len(ids(userbench, "operators -c operators.yaml")) == 32


@pytest.mark.slow
def test_each_optimizer_steps_on_a_models_parameters(userbench):
    result = userbench.json("run optim -m tiny.yaml --budget 0.02")
    names = ["sgd", "sgd_momentum", "adagrad", "adam", "adamw", "rmsprop", "lbfgs"]
    assert list(result["metrics"]) == [f"tiny-{name}_latency" for name in names]
    (stepped,) = userbench.json("run cpu -m tiny.yaml --nwarmup 0 --niter 1")["cases"]
    assert {case["parameters"] for case in result["cases"]} == {stepped["parameters"]}


def after_killed_processes(count):
    """A prefix under which so many processes have left OpenMP's file behind.

    Ids start at 1 in the namespace, so each counted process meets a file with its own.
    """
    script = f"""mount -t tmpfs shm /dev/shm || exit 99
        for pid in $(seq {count}); do
            echo 0x10-cafe0000-libomp.so > /dev/shm/__KMP_REGISTERED_LIB_${{pid}}_0
        done
        "$@" && ls /dev/shm > left-of-{count}"""
    return with_own_mounts(script, "--pid", "--kill-child", "--mount-proc")


@pytest.mark.early
@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_counts_agree_whatever_the_variables_the_load_and_the_files_of_openmp(userbench):
    program("valgrind")
    # At once, so that each has a busy machine.
    flags = f"run instruction-count --plugin {EXAMPLE}"
    crowded = os.environ | {f"JOB_{index}": "x" * index for index in range(50)}
    other = userbench.start(
        f"{flags} --json second.json", prefix=after_killed_processes(1000), env=crowded
    )
    first = userbench.json(flags, prefix=after_killed_processes(0))
    other.communicate()
    second = load(userbench.folder / "second.json")
    assert len(first["metrics"]) == 24 and "example-silu_instructions" in first["metrics"]
    assert second["metrics"] == pytest.approx(first["metrics"], rel=0.001)
    assert (userbench.folder / "left-of-0").read_text() == ""
    assert userbench.json("compare latest~1 latest")["verdict"] == "unchanged"
    assert next(userbench.folder.glob("results/*/*/views-view/callgrind.out")).stat().st_size > 0
    userbench("report results -o site")
    assert "views-view_instructions" in (userbench.folder / "site/index.html").read_text()


@pytest.mark.slow
def test_a_plugin_is_a_suite_that_shards_and_resumes(userbench):
    flags = f"run activations --plugin {EXAMPLE} --budget 0.02"
    for shard in (1, 2):
        userbench(f"{flags} --shard {shard}/2 --json {shard}.json")
    merged = userbench.json("merge 1.json 2.json")
    assert set(merged["metrics"]) == {"silu_latency", "silu_bandwidth", "silu_unfused_latency"}

    late = userbench.json(f"{flags} --results late --timeout 0.001", status=3)
    assert [case["status"] for case in late["cases"]] == ["timeout", "timeout"]
    (summary,) = userbench.folder.glob("late/*/metrics-*.json")
    summary.write_text(summary.read_text().replace('"timeout"', '"interrupted"'))
    resumed = userbench.json("run activations --results late --resume latest --timeout 60")
    assert set(resumed["metrics"]) == set(merged["metrics"])


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("operators --shape matmul=8x8", "matmul takes MxKxN"),
        ("operators --shape 8x8x8", "name the operator too"),
        ("operators --op add --shape matmul=2x2x2", "--op leaves matmul out"),
        ("operators --op conv", "conv2d"),
        ("operators --benchmark_filter=(", "not a regular expression"),
        ("operators --benchmark_filter=nothing", "leaves no case"),
        ("operators --benchmark_min_time=soon", "expected seconds"),
        ("operators --profile", "unknown flag"),
        ("optim --optimizer adamm", "did you mean"),
        ("instruction-count --in-process", "cannot count"),
        (f"activation --plugin {EXAMPLE}", "did you mean 'activations'"),
        ("activations --plugin tiny.yaml", "cannot load the plugin"),
    ],
)
def test_mistakes_name_their_fix(userbench, flags, advice):
    assert advice in userbench(f"run {flags}", status=2).stderr
