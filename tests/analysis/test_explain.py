"""`explain`: what it finds, when it keeps silent, and what it makes of other files."""

import contextlib
import fcntl
import itertools
import json
import os
import pty
import shutil
import struct
import termios
import threading

import planted_faults
import pytest
import torch
from nights import HOSTILE, profile, write_night
from support import QUICK, forbid_huge_pages, load, shared_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Other tests take the CPU away for about as long as a step lasts. Over this many steps, those
# stalls fall on each part of a model in proportion to its time.
PROFILED_STEPS = 30
# With their fault, one step of these outlasts several such stalls.
LONG_STEPS = ("slow_kernel", "page_faults", "threads")


def kinds(explanation):
    return [finding["kind"] for finding in explanation["findings"]]


def run_planted(userbench, name, flags, timed=60, profiled=PROFILED_STEPS):
    shutil.copy(planted_faults.__file__, userbench.folder / "planted.py")
    steps = f"--nwarmup 5 --niter {timed} --profile-iters {5 + timed}-{4 + timed + profiled}"
    command = f"run cpu -m planted.py:{name} {steps} {flags}"
    return userbench(command, preexec_fn=forbid_huge_pages).stdout


@pytest.mark.slow
@pytest.mark.parametrize("kind", planted_faults.KINDS)
@pytest.mark.usefixtures("usual_heap")
def test_a_planted_fault_ranks_first_and_is_gone_once_mended(userbench, monkeypatch, kind):
    flags, module = planted_faults.KINDS[kind]
    if kind == "threads":
        monkeypatch.delenv("KMP_BLOCKTIME")  # as users have it
    else:
        flags += " --threads 1"
    if kind == "optimizer_loop":
        flags += " -b 2"  # or on a CPU with bf16, its products in float32 cost about as much
    faulty, mended = (f"{flags} {planted_faults.side_flags(kind, x)}" for x in (False, True))
    printed = run_planted(userbench, kind, faulty, *((20, 5) if kind in LONG_STEPS else ()))
    first, *others = userbench.json("explain latest")["findings"]
    assert (first["kind"], first["module"]) == (kind, module)
    # A run knows the machine's limits only once `doctor` has saved them.
    assert (f"1. {first['title']}" in printed) == (kind != "slow_kernel")
    assert all(0.03 <= other["share"] <= first["share"] for other in others)

    # In 30 steps, one stall as a batch is fetched would be enough for that finding.
    run_planted(userbench, kind, mended, profiled=400 if kind == "data_loading" else PROFILED_STEPS)
    assert kind not in kinds(userbench.json("explain latest"))


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_a_well_written_model_gets_no_finding_and_hears_what_would_show_more(userbench):
    assert "nothing stands out" in run_planted(
        userbench, "well_written", "--allocator pool --threads 1"
    )
    text = userbench("explain latest").stdout
    assert "nothing stands out" in text and "head (Linear)" in text and "--profile-shapes" in text


def python_trace(userbench, model, inputs, grad=False, keep=None, steps=PROFILED_STEPS, **options):
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=steps, repeat=1)
    torch.set_num_threads(1)
    with torch.set_grad_enabled(grad), torch.profiler.profile(schedule=schedule, **options) as one:
        for _ in range(1 + steps):
            (keep if keep is not None else []).append(model(inputs))
            one.step()
    one.export_chrome_trace(str(userbench.folder / "python.json"))
    return userbench.json("explain python.json")


def test_anyones_trace_gives_its_faults_with_their_lines_but_no_limits(userbench):
    loop, inputs = planted_faults.scalar_reads()
    model = torch.nn.Sequential(planted_faults.float64()[0], loop)
    found = python_trace(userbench, model, inputs, record_shapes=True, with_stack=True)
    by_kind = {finding["kind"]: finding for finding in found["findings"]}
    assert by_kind.keys() == {"scalar_reads", "float64"}
    assert by_kind["float64"]["module"] == "Sequential_0.Net_0.Calls_0"
    assert "planted_faults.py" in by_kind["scalar_reads"]["source"]
    (steps,) = found["cases"]
    assert steps["limits"] is None and any("gflops_per_s" in row for row in steps["operators"])
    assert "does not say how to run" in userbench("explain python.json --try", status=2).stderr


def test_a_thread_that_only_waits_is_no_part_of_a_traces_steps(userbench):
    is_done = threading.Event()

    def bystander():
        while not is_done.wait(0.005):
            pass

    threading.Thread(target=bystander, daemon=True).start()
    found = python_trace(userbench, *planted_faults.scalar_reads(), with_stack=True)
    is_done.set()
    assert "bystander" in (userbench.folder / "python.json").read_text()
    assert "bystander" not in userbench("trace table python.json --rows -1").stdout
    assert kinds(found)[0] == "scalar_reads"


def test_a_traces_slow_steps_are_not_taken_for_the_cost_of_its_stacks(userbench):
    (model, inputs), count = planted_faults.scalar_reads(), itertools.count()
    matrix = torch.randn(1024, 1024)

    def uneven(x):
        return model(x), matrix @ matrix if next(count) % 4 == 0 else None

    assert "scalar_reads" in kinds(python_trace(userbench, uneven, inputs, with_stack=True))


def test_a_trace_with_nothing_but_times(userbench):
    model, inputs = planted_faults.well_written()
    assert (
        kinds(python_trace(userbench, lambda x: model(x) * 2.0, inputs, record_shapes=True)) == []
    )
    assert kinds(python_trace(userbench, *planted_faults.scalar_reads())) == ["scalar_reads"]
    assert "record_shapes=True" in userbench("explain python.json").stdout


def test_a_trace_shows_needless_gradients_and_growing_memory(userbench):
    model = torch.nn.Sequential(*(torch.nn.Linear(64, 64), torch.nn.GELU()) * 8)
    inputs = torch.randn(2048, 64)
    assert kinds(python_trace(userbench, model, inputs, grad=True)) == ["gradients_in_eval"]
    options = {"steps": 4 * PROFILED_STEPS, "profile_memory": True}  # as each is short
    assert kinds(python_trace(userbench, model, inputs, **options)) == []
    leaking = python_trace(userbench, model, inputs, keep=[], **options)
    assert kinds(leaking) == ["memory_growth"] and "512 KiB" in leaking["findings"][0]["evidence"]


@pytest.mark.parametrize("name", ["alexnet.json.gz", "cpu_only.json.gz", "backward_thread.json"])
def test_public_traces(userbench, name):
    found = userbench.json(f"explain {shared_data('traces') / name}")
    assert found["cases"][0]["operators"]
    assert sum(finding["share"] for finding in found["findings"]) <= 1


def test_limits_are_those_of_the_machine_that_ran_it(userbench):
    userbench(f"run cpu -m tiny.yaml {QUICK} --profile-flops")
    assert userbench.json("explain latest")["cases"][0]["limits"]["gflops_per_s"] > 1
    summary = userbench.summary()
    summary["environ"]["machine"] = "another"
    userbench.write("far.json", json.dumps(summary))
    (steps,) = userbench.json("explain far.json")["cases"]
    assert steps["limits"] is None and "doctor" in " ".join(steps["missing"])


@pytest.mark.parametrize(
    "content", ["", "a,b\n1,2\n", "{}", "[]", '[{"ph":"X","name":"parse","ts":0,"dur":5}]', None]
)
def test_a_file_that_is_no_profile_says_how_to_make_one(userbench, content):
    file = write_night(userbench, 0, {"a": 5}) if content is None else userbench.write("f", content)
    assert "--profile" in userbench(f"explain {file}", status=2).stderr


def test_several_cases_a_filter_and_a_cases_own_files(userbench):
    userbench(f"run cpu -m tiny.yaml -t eval,train {QUICK} --group-by module")
    assert len(userbench.json("explain latest")["cases"]) == 2
    (steps,) = userbench.json("explain latest --filter '*train'")["cases"]
    assert [phase["name"] for phase in steps["phases"]] == ["forward", "backward", "optimizer"]
    summary = userbench.summary()
    saved = summary["cases"][1]["profile"]
    saved["modules"] = dict(reversed(saved["modules"].items()))
    reordered = userbench.json(f"explain {userbench.write('r.json', json.dumps(summary))}")
    assert reordered["cases"][1]["layers"] == steps["layers"]
    for name in ("profile.json", "trace/trace.json"):
        (own,) = userbench.json(f"explain {userbench.case_folder('tiny-train') / name}")["cases"]
        assert own["layers"][0]["name"] == steps["layers"][0]["name"]


def test_names_stay_text(userbench):
    rows = profile(**{"aten::native_batch_norm": 5, "aten::convolution": 1, HOSTILE: 4})
    rows["rows"][0] |= {"module": HOSTILE, "phase": "forward"}
    text = userbench(f"explain {write_night(userbench, 0, {HOSTILE: {'ms': 10, 'profile': rows}})}")
    assert "about 50% of the step" in text.stdout and "\x1b" not in text.stdout


def test_a_compiled_kernel_that_calls_operators_is_no_overhead(userbench):
    rows = profile(**{"aoti_torch_cpu_mm_out": 9, "aten::empty": 1})
    rows["rows"][0]["total_us"] += rows["rows"][1]["self_us"]
    file = write_night(userbench, 0, {"a": {"ms": 10, "profile": rows}})
    (steps,) = userbench.json(f"explain {file}")["cases"]
    assert steps["operators"][0] == {"name": "aoti_torch_cpu_mm_out", "share": pytest.approx(0.9)}
    assert "do not tell their FLOPs" in " ".join(steps["missing"])


def test_instance_norm_is_no_batch_norm_to_fold(userbench):
    inputs = torch.randn(2, 8, 64, 64)
    for norm, is_found in ((torch.nn.InstanceNorm2d, False), (torch.nn.BatchNorm2d, True)):
        model = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 1), *[norm(8)] * 60).eval()
        assert ("unfolded_batch_norm" in kinds(python_trace(userbench, model, inputs))) == is_found


def test_the_cost_of_recording_stacks_is_not_blamed_on_the_model(userbench):
    rows = profile(**{"<built-in function next>": 900, "aten::addmm": 90})
    rows["rows"][0] |= {"module": None, "phase": "data", "stack": ["net.py(3): load"]}
    file = write_night(userbench, 0, {"a": {"ms": 100, "profile": rows}})
    (finding,) = userbench.json(f"explain {file}")["findings"]
    assert (finding["kind"], finding["share"]) == ("data_loading", pytest.approx(0.1))


def test_a_stall_in_a_profiled_step_is_no_slow_kernel(userbench):
    rows = profile(**{"aten::addmm": 50, "aten::relu": 10})
    rows["rows"][0] |= {"flops": 1e6, "input_bytes": 1e4}
    rows["limits"] = {"gflops_per_s": 100, "gb_per_s": 10}
    for timed_ms, found in ((60, ["slow_kernel"]), (9, [])):
        file = write_night(userbench, 0, {"a": {"ms": timed_ms, "profile": rows}})
        assert kinds(userbench.json(f"explain {file}")) == found


def test_a_stall_in_a_steps_only_operator_is_no_slow_kernel(userbench):
    rows = profile(**{"aten::addmm": 4}) | {"limits": {"gflops_per_s": 100, "gb_per_s": 10}}
    rows["rows"][0] |= {"flops": 8e7, "input_bytes": 1e4}  # a tenth of the limit
    for timed_ms, found in ((4, ["slow_kernel"]), (1, [])):
        file = write_night(userbench, 0, {"a": {"ms": timed_ms, "profile": rows}})
        assert kinds(userbench.json(f"explain {file}")) == found


def test_a_stall_between_operators_is_no_python_overhead(userbench):
    rows = profile(**{"<module>": 30, "aten::addmm": 20})
    for timed_ms, found in ((50, ["tiny_operators"]), (45, ["tiny_operators"]), (21, [])):
        cases = {"a": {"ms": timed_ms, "profile": rows}}
        file = write_night(userbench, 0, cases, frontend="Python 3.12.0")
        assert kinds(userbench.json(f"explain {file}")) == found


def test_stalls_in_the_profiled_steps_do_not_hide_tiny_operators(userbench):
    rows = profile(**{"aten::addmm": 8, "aten::add": 4}) | {"events": 3000, "event_cost_ns": 400}
    rows["rows"][1]["calls"] = 3000
    for timed_ms in (11, 5):
        file = write_night(userbench, 0, {"a": {"ms": timed_ms, "profile": rows}})
        assert kinds(userbench.json(f"explain {file}")) == ["tiny_operators"]


def test_profiled_steps_far_slower_than_the_timed_ones_get_a_warning(userbench):
    def warning(timed_ms, **known):
        rows = profile(**{"aten::addmm": 8, "aten::t": 12}) | known
        file = write_night(userbench, 0, {"a": {"ms": timed_ms, "profile": rows}})
        return " ".join(userbench.json(f"explain {file}")["cases"][0]["missing"])

    assert "took 2.5 times as long" in warning(8, events=4, event_cost_ns=400)
    assert "own cost is unknown" in warning(8) and "stall" not in warning(8)
    for timed_ms in (18, 30):
        assert "profiled steps" not in warning(timed_ms, events=4, event_cost_ns=400)


def plant_in_result(userbench, effects):
    """Makes a run with two faults, whose fixes have these effects in a scripted worker."""
    userbench.write("effects.json", json.dumps(effects))
    userbench(f"run cpu -m tiny.yaml {QUICK} --worker {userbench.scripted_worker('tunable')}")
    summary = userbench.summary()
    (case,) = summary["cases"]
    case["profile"] = profile(**{"aten::native_batch_norm": 2, "aten::convolution": 8})
    case["processes"][0]["usage"] = {"page_faults": 10**6, "user_ms": 600, "system_ms": 400}
    userbench.summaries()[-1].write_text(json.dumps(summary))


def test_trying_measures_each_fix_and_then_those_that_helped(userbench):
    plant_in_result(
        userbench, {"allocator=pool": {"gain": 2}, "backend=torchscript": {"gain": 1.25}}
    )
    text = userbench("explain latest --try --json found.json").stdout
    found = load(userbench.folder / "found.json")
    trials = [finding["tried"] for finding in found["findings"]] + [found["cases"][0]["together"]]
    assert [trial["ratio"] for trial in trials] == pytest.approx([0.5, 0.8, 0.4], rel=0.01)
    assert all(trial["interval"][1] < 1 and f"Tried {trial['flags']}:" in text for trial in trials)
    assert trials[-1]["command"] in text
    assert "--allocator pool --backend torchscript: 2.50x faster" in text
    (saved,) = userbench.folder.glob("results/explain/*.json")
    assert userbench(f"show {saved}").stdout == text
    assert userbench.json("history results")["runs"] == 1


def test_a_fix_that_does_not_help_or_spoils_the_outputs_is_reported_so(userbench):
    plant_in_result(userbench, {"backend=torchscript": {"gain": 2, "error": 0.5}})
    text = userbench("explain latest --try --json found.json").stdout
    found = load(userbench.folder / "found.json")
    assert [each["tried"]["outcome"] for each in found["findings"]] == [
        "no faster",
        "output differs",
    ]
    assert found["cases"][0]["together"] is None
    assert "did not help" in text and "changes the outputs" in text


@pytest.mark.parametrize(
    "command",
    ["explain latest", "show latest --group-by module --rows 5", "compare latest latest", "list"],
)
def test_tables_fit_a_terminal(userbench, command):
    userbench(f"run cpu -m tiny.yaml -t train {QUICK} --profile-shapes --profile-flops")
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    assert userbench.start(command, stdout=theirs).wait(60) == 0
    os.close(theirs)
    chunks = []
    with contextlib.suppress(OSError):
        while chunk := os.read(ours, 1 << 16):
            chunks.append(chunk)
    os.close(ours)
    rows = [line for line in b"".join(chunks).decode().splitlines() if "  " in line]
    assert len(rows) > (4 if "compare" in command else 8) and max(map(len, rows)) <= 80


def test_python_between_operators_is_named_and_a_stock_encoder_is_not(userbench):
    model, inputs = planted_faults.well_written()
    model.head = planted_faults.Calls(lambda x: x + sum(map(abs, range(1_000_000))), None)
    assert kinds(python_trace(userbench, model, inputs)) == ["tiny_operators"]
    encoder = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).eval()
    assert "unfused_attention" not in kinds(
        python_trace(userbench, encoder, torch.randn(2, 256, 256))
    )


def test_a_trace_counts_each_compilation_once(userbench):
    torch._dynamo.reset()
    compiled = torch.compile(lambda x: x + 1, backend="eager", dynamic=False)
    sizes = iter(range(2, 9))
    found = python_trace(userbench, lambda _: compiled(torch.ones(next(sizes))), None, steps=4)
    (finding,) = found["findings"]
    assert "in 4 calls" in finding["evidence"] and 0.5 < finding["share"] <= 1
