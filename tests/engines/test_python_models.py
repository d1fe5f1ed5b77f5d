"""Finding a Python model and its interpreter, calling it, and saying what went wrong."""

import sys
import venv
from pathlib import Path

import pytest
from support import ONE_STEP, QUICK, ROOT, calls, load

pytestmark = pytest.mark.slow

NETS = """\
import torch

def bare():
    return torch.nn.Linear(4, 3)

def with_inputs():
    return torch.nn.Bilinear(4, 2, 3), (torch.randn(1, 4), torch.randn(1, 2))
"""

# Each model prints its arguments, with a tensor as its dtype and shape.
ECHO = """\
import collections, dataclasses, torch

def shown(x):
    if isinstance(x, torch.Tensor):
        return f"{x.dtype}{list(x.shape)}".removeprefix("torch.")
    if isinstance(x, dict):
        return {key: shown(item) for key, item in x.items()}
    return type(x)(map(shown, x)) if isinstance(x, (list, tuple)) else x

@dataclasses.dataclass
class Output:
    scores: torch.Tensor
    extras: dict

class Echo(torch.nn.Module):
    def forward(self, *positional, **keywords):
        print("got", shown(positional), shown(keywords))
        return Output(torch.ones(2), {"none": None, "more": [torch.zeros(3), 7]})

def keywords():
    return Echo(), {"ids": torch.ones(32, 8, dtype=torch.int16), "steps": 3, "mask": None}

def nested():
    return Echo(), (torch.ones(32, 8), (torch.ones(2, 32, 8), [0.5, {"a": "text"}]))

def sized(batch_size=2, seq=5):
    return Echo(), torch.ones(batch_size, seq)
"""


def printed_by(userbench, case):
    log = (userbench.case_folder(case["id"]) / "log.txt").read_text()
    (line,) = {line.removeprefix("got ") for line in log.splitlines() if line.startswith("got ")}
    return line


def test_python_and_native_resnet_compute_the_same_in_a_live_comparison(userbench):
    flags = "-m resnet18 --niter 1 --budget 0.1 --threshold 900% --require-same-output"
    result = userbench.json(f"ab {flags} --control='--engine python'")
    assert result["control"]["environ"]["frontend"].startswith("Python 3")
    assert len(result["rows"][0]["pairs"]) == 2


def test_a_module_without_inputs_of_its_own_trains_and_is_profiled(userbench):
    userbench.write("nets.py", NETS)
    flags = f"-m nets:bare --input 5x4 -t train {ONE_STEP} --profile-shapes"
    (case,) = userbench.json(f"run cpu {flags}")["cases"]
    assert (case["id"], case["parameters"]) == ("nets.bare-train", 15)
    assert case["settings"]["batch_size"] == 5
    counts = {(row["name"], row["shapes"]): row["calls"] for row in case["profile"]["rows"]}
    assert counts["aten::linear", "[[5, 4], [3, 4], [3]]"] == counts["backward", "[]"] == 3
    events = load(userbench.case_folder(case["id"]) / "trace/trace.json")["traceEvents"]
    assert {event["name"] for event in events} >= {f"ProfilerStep#{n}" for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("model", "name", "parameters"),
    [
        ("lib/nets.py:with_inputs", "nets.with_inputs", 27),
        ("squeezenet1_1 --engine python", "squeezenet1_1", 1_235_496),
        ("hf_DistilBert --engine python --dim seq=4", "hf_DistilBert", 66_985_530),
        ("timm_vision_transformer --engine python", "timm_vision_transformer", 22_050_664),
        ("squeezenet1_0 --engine python", "squeezenet1_0", 1_248_424),
        ("timm:vit_small_patch16_224", "vit_small_patch16_224", 22_050_664),
        ("transformers:albert_config", "albert_config", 5_136),
    ],
)
def test_models_by_name(userbench, model, name, parameters):
    userbench.write("lib/nets.py", NETS)
    sizes = (
        '"hidden_size": 8, "embedding_size": 8, "intermediate_size": 8, "num_attention_heads": 2'
    )
    userbench.write(
        "albert_config/config.json", f'{{"model_type": "albert", "vocab_size": 50, {sizes}}}'
    )
    (case,) = userbench.json(f"run cpu -m {model} -b 2 {ONE_STEP}")["cases"]
    assert (case["id"], case["parameters"]) == (f"{name}-eval", parameters)


@pytest.mark.parametrize(
    ("flags", "batch_size", "arguments"),
    [
        ("keywords", 32, "() {'ids': 'int16[32, 8]', 'steps': 3, 'mask': None}"),
        ("nested -b 4", 4, "('float32[4, 8]', ('float32[2, 4, 8]', [0.5, {'a': 'text'}])) {}"),
        ("sized -b 3 --dim seq=7", 3, "('float32[3, 7]',) {}"),
        (
            "Echo --input 2x3:uint8 --input 0.5:float --input mode=fast:str --input cache=none",
            2,
            "('uint8[2, 3]', 0.5) {'mode': 'fast', 'cache': None}",
        ),
    ],
)
def test_a_model_gets_its_arguments_as_they_were_given(userbench, flags, batch_size, arguments):
    userbench.write("echo.py", ECHO)
    (case,) = userbench.json(f"run cpu -m echo.py:{flags} {ONE_STEP}")["cases"]
    assert (case["settings"]["batch_size"], printed_by(userbench, case)) == (batch_size, arguments)


def test_a_yaml_never_names_a_file_from_the_current_folder(userbench):
    userbench.write("echo.py", ECHO)
    userbench.write("models/net.yaml", "source: echo.py:Echo\n")
    assert "models/echo.py" in userbench("run cpu -m models/net.yaml", status=2).stderr


def test_a_yaml_names_a_file_beside_it_and_any_tree_of_inputs(userbench):
    userbench.write("models/echo.py", ECHO)
    config = """\
source: echo.py:Echo
batch_size: 2
inputs:
  - {list: [{shape: [batch, 4]}, {tuple: [{value: 3}, {shape: [], dtype: int64}]}]}
  - {name: options, dict: {label: {text: "7"}, flag: {value: true}}}
"""
    userbench.write("models/m.yaml", config)
    userbench.write("models/suite.yaml", "model: [m.yaml, 'echo.py:sized']\n")
    described, named = userbench.json(f"run cpu -c models/suite.yaml {ONE_STEP}")["cases"]
    expected = "(['float32[2, 4]', (3, 'int64[]')],) {'options': {'label': '7', 'flag': True}}"
    assert printed_by(userbench, described) == expected
    assert "--model models/echo.py:sized" in named["command"]


def test_a_model_that_changes_its_input_gets_a_fresh_one_in_each_step(userbench):
    source = """\
import torch

class Net(torch.nn.Linear):
    def forward(self, x):
        x.div_(255.0)
        return super().forward(x[x[:, 0] > 0.1])

def make():
    return Net(8, 4), torch.full((1000, 8), 200.0)
"""
    userbench.write("net.py", source)
    (case,) = userbench.json(f"run cpu -m net.py:make {QUICK} --profile-shapes")["cases"]
    (linear,) = (row for row in case["profile"]["rows"] if row["name"] == "aten::linear")
    assert (linear["shapes"], linear["calls"]) == ("[[1000, 8], [4, 8], [4]]", 3)
    assert "aten::clone" not in calls(case["profile"])
    assert "fresh copy" in case["notes"][0]


def test_a_generator_is_run_and_gets_fresh_arrays_and_what_it_imports_counts(userbench):
    source = """\
import numpy

def stream(array):
    import late

    array *= 0.5
    print("got", array.tolist())
    yield late

def make():
    return stream, numpy.ones(1)
"""
    userbench.write("net.py", source)
    userbench.write("late.py", "")
    (case,) = userbench.json(f"run cpu -m net.py:make {QUICK}")["cases"]
    assert (printed_by(userbench, case), case["sources"]) == ("[0.5]", ["late.py", "net.py"])


def test_memory_that_keeps_growing_is_named_as_a_trend(userbench):
    source = """\
import torch

def make():
    kept = []
    return lambda: kept.append(torch.ones(1 << 20))
"""
    userbench.write("leak.py", source)
    (case,) = userbench.json("run cpu -m leak.py:make --nwarmup 1 --niter 100")["cases"]
    assert any("memory has a trend" in warning for warning in case["warnings"])
    assert case["processes"][0]["growth_bytes_per_step"] == pytest.approx(4 << 20, rel=0.2)


def test_the_workload_follows_the_models_own_source_files(userbench):
    userbench.write("net.py", "from layers import bare\n")
    userbench.write("layers.py", NETS)
    command = f"run cpu -m net.py:bare --input 1x4 {ONE_STEP}"
    (first,) = userbench.json(command)["cases"]
    assert first["sources"] == ["layers.py", "net.py"]
    userbench.write("unused.py", NETS)
    assert userbench.json(command)["cases"][0]["workload"] == first["workload"]
    userbench.write("layers.py", NETS.replace("Linear(4, 3)", "Linear(4, 9)"))
    assert userbench.json(command)["cases"][0]["workload"] != first["workload"]
    assert not list(userbench.folder.rglob("__pycache__"))


def test_a_package_that_pip_installed_from_a_local_folder_is_the_users_own(userbench):
    for name, url in (("mine", userbench.folder.as_uri()), ("theirs", "file:///build/gone")):
        userbench.write(f"site-packages/{name}.py", NETS)
        userbench.write(f"site-packages/{name}-1.dist-info/direct_url.json", f'{{"url": "{url}"}}')
        userbench.write(f"site-packages/{name}-1.dist-info/RECORD", f"{name}.py,,\n")
    userbench.write("net.py", "import theirs\nfrom mine import with_inputs\n")
    command = f"run cpu -m net.py:with_inputs --env PYTHONPATH=site-packages {ONE_STEP}"
    assert userbench.json(command)["cases"][0]["sources"] == ["net.py", "site-packages/mine.py"]


def test_each_mistake_gets_one_sentence_and_the_log_gets_the_traceback(userbench):
    source = """\
import torch

class Net(torch.nn.Linear):
    def forward(self, x):
        return super().forward(x.t())

def crooked():
    return Net(4, 3), torch.ones(2, 4)

def misspelt():
    return {"model": Net(4, 3), "optimiser": None}
"""
    userbench.write("net.py", source)
    userbench.write("nets.py", NETS)
    userbench.write("lacking.py", "import no_such_package\n")
    errors = {
        "net.py:crooked": "net.py:5, in Net.forward: RuntimeError: mat1 and mat2 shapes cannot",
        "net.py:misspelt": "unknown key 'optimiser'; did you mean 'optimizer'?",
        "nets:bare": "add --input",
        "nets:baer": "nets defines no 'baer'; did you mean 'bare'?",
        "lacking.py:make": "lacking.py:1: ModuleNotFoundError: No module named 'no_such_package'",
    }
    cases = userbench.json(f"run cpu -m {','.join(errors)}", status=3)["cases"]
    for case, error in zip(cases, errors.values(), strict=True):
        assert error in case["error"] and "\n" not in case["error"]
    assert "Traceback" in (userbench.case_folder("net.crooked-eval") / "log.txt").read_text()
    assert "as in net.py:make" in userbench("run cpu -m net.py", status=2).stderr


def test_our_own_integers_are_blamed_when_they_are_out_of_range(userbench):
    userbench.write("net.py", "import torch\nnet = torch.nn.Embedding(50, 16)\n")
    command = f"run cpu -m net.py:net {ONE_STEP} --input 2x7:int64"
    assert "2x7:int64:0..50" in userbench.json(command, status=3)["cases"][0]["error"]
    userbench(f"{command}:0..50")


def test_the_interpreter_is_the_first_that_has_pytorch(userbench, monkeypatch):
    userbench.write("nets.py", NETS)
    empty = userbench.folder / "empty"
    venv.create(empty, symlinks=True)
    command = f"run cpu -m nets.py:with_inputs {ONE_STEP}"
    assert "has no PyTorch" in userbench(f"{command} --python {empty}", status=2).stderr

    monkeypatch.setenv("VIRTUAL_ENV", str(empty))
    assert Path(sys.executable).samefile(userbench.json(command)["environ"]["python"])
    monkeypatch.setenv("PATH", str(empty / "bin"))
    assert "--python PATH" in userbench(command, status=2).stderr

    set_up = userbench.write("set_up", f"#!/bin/sh\necho {sys.executable}\n")
    set_up.chmod(0o755)
    monkeypatch.setenv("USERBENCH_SET_UP_PYTHON", str(set_up))
    assert userbench.json(command)["environ"]["python"] == sys.executable


@pytest.fixture(params=["current", "older"])
def python(request):
    """An interpreter, and how the version of its PyTorch begins."""
    if request.param == "current":
        return sys.executable, "2.13"
    return request.getfixturevalue("older_python"), "2.6"


def test_the_encoder_example_is_profiled_by_module(userbench, python):
    flags = f"--python {python[0]} --dim seq=8 {ONE_STEP} --group-by module --profile-stack"
    result = userbench.json(f"run cpu -m {ROOT}/examples/python/encoder.py:make {flags}")
    assert result["environ"]["pytorch_version"].startswith(python[1])
    (case,) = result["cases"]
    assert case["settings"]["batch_size"] == 8
    assert calls(case["profile"])["aten::mean"] == 3, "pool=True did not arrive"
    products = {row["module"] for row in case["profile"]["rows"] if row["name"] == "aten::addmm"}
    parts = "qkv", "merge", "mlp.0", "mlp.2"
    assert products == {f"blocks.{block}.{part}" for block in (0, 1) for part in parts}


def test_the_training_example_is_split_by_phase_and_by_use_of_memory(userbench, python):
    flags = f"--python {python[0]} -t train {ONE_STEP} --profile-memory"
    (case,) = userbench.json(f"run cpu -m {ROOT}/examples/python/training_job.py:make {flags}")[
        "cases"
    ]
    assert case["settings"]["batch_size"] == 32
    assert set(case["profile"]["phases_us"]) == {"data", "forward", "backward", "optimizer"}
    assert case["profile"]["memory"]["gradients"] == 4 * case["parameters"]


@pytest.mark.parametrize(
    ("setting", "seen"),
    [("", "(700, 10, 10)"), ("gc.set_threshold(5000, 20, 30)", "(5000, 20, 30)")],
)
def test_a_step_has_the_garbage_collector_that_the_users_program_has(userbench, setting, seen):
    step = "lambda: print('collector', gc.isenabled(), gc.get_threshold())"
    userbench.write("net.py", f"import gc\n{setting}\ndef make():\n    return {step}\n")
    userbench(f"run cpu -m net.py:make {ONE_STEP}")
    (log,) = userbench.folder.glob("results/cpu/*/*/log.txt")
    assert f"collector True {seen}" in log.read_text()


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (
            "import argparse\nparser = argparse.ArgumentParser()\n"
            "parser.add_argument('--width', required=True)\nparser.parse_args()",
            "odd.py:4: the following arguments are required: --width; a model's file gets no",
        ),
        (
            "import os\nraise ValueError('cannot read ' + os.fsdecode(b'caf\\xe9.jpg'))",
            "odd.py:2: ValueError: cannot read caf?.jpg",
        ),
    ],
)
def test_a_failure_that_is_no_plain_exception_gives_its_cause(userbench, source, said):
    userbench.write("odd.py", source)
    (case,) = userbench.json("run cpu -m odd.py:make", status=3)["cases"]
    assert said in case["error"]


def test_a_thread_that_the_model_leaves_running_does_not_hold_up_the_exit(userbench):
    start = "threading.Thread(target=threading.Event().wait).start()"
    farewell = "atexit.register(lambda: open('exited', 'w').close())"
    make = "def make():\n    return torch.nn.Tanh(), torch.ones(2)"
    userbench.write("net.py", f"import atexit, threading, torch\n{start}\n{farewell}\n{make}\n")
    userbench(f"run cpu -m net.py:make {ONE_STEP}")
    assert (userbench.folder / "exited").exists(), "it had to be killed"
