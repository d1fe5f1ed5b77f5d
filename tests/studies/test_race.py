"""`race`, on scripted effects and on real runtimes."""

import json
import signal

import jsonschema
import pytest
from support import QUICK, ROOT, load, wait_until, without_rival_warning

EFFECTS = {
    "backend=torchscript": {"gain": 1.2, "error": 1e-6},
    "precision=bf16": {"gain": 2, "error": 0.02},
    "precision=fp16": {"gain": 0.1, "error": 1e-4},
}
# One layer sees a huge input that it ignores, which leaves int8 no room for the others.
FRAGILE = """\
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide = nn.Sequential(*(nn.Linear(1024, 1024, bias=False) for _ in range(4)))
        self.fragile = nn.Linear(1025, 8, bias=False)
        self.fragile.weight.data[:, 0] = 0

    def forward(self, x):
        return self.fragile(nn.functional.pad(self.wide(x), (1, 0), value=30.0))

def make():
    return Net(), torch.randn(4, 1024)
"""


def scripted(userbench, effects, flags="--backend eager,torchscript --precision fp32,bf16,fp16"):
    userbench.write("effects.json", json.dumps(effects))
    userbench.scripted_worker("tunable")
    return f"race -m tiny.yaml --worker tunable {flags}"


def by_name(race):
    return {entry["name"]: entry for entry in race["entries"]}


def test_the_fastest_accurate_entry_wins_and_faster_ones_name_their_price(userbench):
    done = userbench(f"{scripted(userbench, EFFECTS)} --json race.json --markdown race.md")
    race = load(userbench.folder / "race.json")
    jsonschema.validate(race, load(ROOT / "docs/results.schema.json"))
    entries = by_name(race)
    assert [(name, x["rank"], x["accurate"], x["dropped"]) for name, x in entries.items()] == [
        ("torchscript bf16", 1, False, False),
        ("eager bf16", 2, False, False),
        ("torchscript fp32", 3, True, False),
        ("eager fp32", 4, True, False),
        ("torchscript fp16", 5, True, True),
        ("eager fp16", 6, True, True),
    ]
    winner, reference = entries["torchscript fp32"], entries["eager fp32"]
    assert (race["winner"], race["reference"]) == (winner["id"], reference["id"])
    assert [winner["speedup"], *winner["interval"]] == pytest.approx([1.2] * 3)
    assert winner["latency_ms"] == pytest.approx(100 / 1.2)
    assert (reference["output_error"], reference["settings"]["backend"]) == (0, "eager")
    loser = entries["eager fp16"]
    assert (loser["status"], loser["processes"], winner["processes"]) == ("ok", 1, 5)
    assert loser["interval"][0] < 0.1 < loser["interval"][1]
    assert "--tolerance 0.02 would accept it" in done.stdout
    lines = list(filter(None, without_rival_warning(done.stdout.splitlines())))
    assert lines[-1] == f"  {winner['command']}"

    rerun = userbench.json(f"{winner['command'].removeprefix('userbench ')} {QUICK}")
    assert rerun["metrics"]["tiny-eval_latency"] == pytest.approx(winner["latency_ms"])
    assert userbench("show race.json").stdout == done.stdout
    markdown = (userbench.folder / "race.md").read_text()
    assert markdown == userbench("export race.json --format markdown").stdout
    assert f"| torchscript bf16 | {'█' * 20} |" in markdown
    assert f"| torchscript fp32 | {'█' * 10} |" in markdown
    exported = userbench("export race.json --format csv").stdout
    assert f"{winner['id']}_speedup,{winner['speedup']}," in exported


def test_the_flag_that_it_names_accepts_the_faster_entry(userbench):
    race = userbench.json(f"{scripted(userbench, EFFECTS)} --tolerance 0.02")
    assert race["winner"] == by_name(race)["torchscript bf16"]["id"]


def test_any_list_gives_entries_and_equal_ones_are_tied(userbench):
    flags = "--backend eager --precision fp32 --threads 1,2,3"
    race = userbench.json(scripted(userbench, {"threads=3": {"gain": 0.9}}, flags))
    assert [(x["name"], x["rank"], x["tied"]) for x in race["entries"]] == [
        ("eager fp32 threads=1", 1, True),
        ("eager fp32 threads=2", 1, True),
        ("eager fp32 threads=3", 3, False),
    ]


@pytest.mark.slow
def test_an_entry_that_crashes_hangs_or_cannot_run_leaves_the_others(userbench):
    effects = {"precision=bf16": {"crash": True}, "precision=fp16": {"hang": True}}
    effects |= {"precision=amp": {"gain": 1.5}}
    flags = "--backend eager --precision bf16,fp16,int8,amp --timeout 3 --json race.json"
    printed = userbench(scripted(userbench, effects, flags)).stdout
    entries = by_name(load(userbench.folder / "race.json"))
    assert {name: entry["status"] for name, entry in entries.items()} == {
        "eager amp": "ok",
        "eager fp32": "ok",
        "eager bf16": "failed",
        "eager fp16": "timeout",
        "eager int8": "unsupported",
    }
    assert "eager fp16: timeout: no answer for 3 s\n" in printed
    assert (entries["eager bf16"]["speedup"], entries["eager bf16"]["accurate"]) == (None, False)


def test_without_a_reference_there_is_no_winner(userbench):
    race = userbench.json(scripted(userbench, {"precision=fp32": {"crash": True}}), status=3)
    assert race["winner"] is None
    assert race["entries"][0]["status"] == "failed"


def test_an_interrupted_race_keeps_the_entries_that_ran(userbench):
    process = userbench.start(scripted(userbench, EFFECTS | {"precision=fp16": {"hang": True}}))

    def saved():
        return [load(path) for path in userbench.folder.glob("results/race/metrics-*.json")]

    wait_until(lambda: saved() and by_name(saved()[0])["eager bf16"]["speedup"])
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert by_name(saved()[0])["eager bf16"]["speedup"] == pytest.approx(2)


def test_with_no_lists_it_plans_all_that_the_model_can_run(userbench):
    def names(flags):
        return set(by_name(userbench.json(f"race --dryrun {flags}")))

    backends = ("eager", "torchscript", "compile", "aoti", "onnxruntime")
    everything = names("-m resnet18")
    assert {f"{backend} fp32" for backend in backends} <= everything
    assert {name.split()[0] for name in everything if "int8" in name} == {
        *backends[:2],
        backends[4],
    }
    assert names("-m resnet18 --backend aoti --precision int8") == {"eager fp32", "aoti int8"}
    for ending, expected in (("pt", {*backends[:2]}), ("pt2", {"aoti"}), ("onnx", {backends[4]})):
        userbench.write(f"net.{ending}", "only planned")
        assert {name.split()[0] for name in names(f"-m net.{ending} --input 1x2")} == expected
    assert not (userbench.folder / "results").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "name the model to race"),
        ("-m tiny.yaml -b 1,2", "must do the same work"),
        ("-m resnet18 --dim image=32,64", "must do the same work"),
        ("-m tiny.yaml --backend onnx", "onnxruntime"),
        ("-m tiny.yaml --group-by shape", "module"),
        ("-m tiny.yaml --tolerance much", "such as 2% or 0.02"),
    ],
)
def test_bad_input_is_refused_before_any_work(userbench, flags, message):
    assert message in userbench(f"race {flags}", status=2).stderr
    assert not (userbench.folder / "results").exists()


@pytest.mark.slow
@pytest.mark.early
def test_real_runtimes_are_compared_by_layer_and_the_fragile_layer_is_named(userbench, onnx_python):
    userbench.write("net.py", FRAGILE)
    flags = f"--backend eager,onnxruntime --precision fp32,int8 --python {onnx_python} --budget 1"
    done = userbench(f"race -m net.py:make {flags} --group-by module --json race.json")
    entries = by_name(load(userbench.folder / "race.json"))
    assert {name for name, x in entries.items() if x["accurate"]} == {
        "eager fp32",
        "onnxruntime fp32",
    }
    for name, entry in entries.items():
        layers = {layer["module"]: layer["ms"] for layer in entry["layers"]}
        assert layers[""] >= layers["wide"] > layers["wide.2"] > 0
        assert entry["prepare_s"] > 0 and entry["peak_rss_bytes"] > 16e6
        if "int8" in name:
            worst, second, *_ = entry["error_layers"]
            assert worst["module"] == "fragile" and worst["error"] > 5 * second["error"]
    assert "when each alone has the lower precision: fragile" in done.stdout


@pytest.mark.slow
@pytest.mark.early
def test_tune_keeps_the_worst_layer_in_fp32_and_its_config_does_the_same(userbench):
    userbench.write("net.py", FRAGILE)
    fixed = "--backend eager --threads 1 --allocator system --inference-mode --channels-last"
    flags = "--allow-precision --tolerance 0.08 --budget 200 --save best.yaml"
    result = userbench.json(f"tune -m net.py:make {fixed} {flags}")
    attempts = {attempt["change"]: attempt for attempt in result["attempts"]}
    assert attempts["--precision int8"]["fate"] == "output differs"
    kept = attempts["--precision int8 --keep-fp32 fragile"]
    assert kept["fate"] in ("faster", "no faster")
    assert kept["output_error"] < 0.08
    (case,) = userbench.json(f"run cpu -c best.yaml --accuracy {QUICK}")["cases"]
    chosen = attempts.get(result["flags"], {"output_error": 0})
    assert case["accuracy"]["relative_error"] == pytest.approx(chosen["output_error"], abs=1e-6)


ODD = """\
import torch

class Net(torch.nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.layer, self.finish = torch.nn.Linear(64, 64), finish

    def forward(self, x):
        return self.finish(self.layer(x))

def masked_and_noisy():
    mask = torch.arange(64) < 8
    return Net(lambda y: (y + torch.randn_like(y)).masked_fill(mask, -1e9)), torch.randn(4, 64)

def silent():
    return Net(lambda y: None), torch.randn(4, 64)

def branching():
    return Net(lambda y: y if y.sum() > 0 else -y), torch.randn(4, 64)
"""


def race_odd(userbench, name, flags):
    userbench.write("odd.py", ODD)
    return by_name(userbench.json(f"race -m odd.py:{name} --budget 1 --threads 1 {flags}"))


@pytest.mark.slow
def test_neither_a_mask_nor_random_numbers_change_an_error(userbench):
    entry = race_odd(userbench, "masked_and_noisy", "--backend eager --precision int8")[
        "eager int8"
    ]
    assert 1e-3 < entry["output_error"] < 0.05 and not entry["accurate"]
    assert 1e-3 < entry["error_layers"][0]["error"] < 0.05
    assert "is a race" in userbench("merge results/race", status=2).stderr


@pytest.mark.slow
def test_an_export_that_leaves_out_work_does_not_pass_for_the_model(userbench):
    flags = "--backend torchscript --precision fp32"
    assert "returns no tensor" in race_odd(userbench, "silent", flags)["torchscript fp32"]["error"]
    notes = race_odd(userbench, "branching", flags)["torchscript fp32"]["notes"]
    assert any("odd.py:19" in note for note in notes)


@pytest.mark.slow
def test_a_class_from_a_file_that_was_only_run_can_be_exported(userbench):
    userbench.write("odd.py", ODD)
    userbench.write("net.py", "import runpy\nmake = runpy.run_path('odd.py')['branching']\n")
    userbench(f"run cpu -m net.py:make --backend torchscript {QUICK}")


def test_a_tie_goes_to_the_reference(userbench):
    flags = "--backend torchscript --precision fp32"
    effects = {"backend=torchscript": {"gain": 1.01, "error": 1e-5}}
    printed = userbench(scripted(userbench, effects, f"{flags} --json race.json")).stdout
    race = load(userbench.folder / "race.json")
    assert race["entries"][0]["output_error"] > 0 and "past the tolerance" not in printed
    assert [(x["name"], x["rank"]) for x in race["entries"]] == [
        ("torchscript fp32", 1),
        ("eager fp32", 1),
    ]
    assert race["winner"] == race["reference"]


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_an_entry_runs_on_the_users_heap_and_may_not_skip_the_fetching_of_data(userbench):
    source = (
        "import torch\ndef make():\n    data = torch.utils.data.DataLoader(torch.ones(64, 8))\n"
    )
    userbench.write("net.py", source + "    return dict(model=torch.nn.Linear(8, 8), data=data)\n")
    command = "race -m net.py:make --backend torchscript --precision fp32 --threads 1 --budget 0.1"
    race = userbench.json(command)
    assert "GLIBC_TUNABLES" not in race["environ"]
    assert race["winner"] == race["reference"]
    assert "cannot fetch its 'data'" in by_name(race)["torchscript fp32"]["error"]
    assert by_name(userbench.json(f"{command} --input 1x8"))["torchscript fp32"]["status"] == "ok"
