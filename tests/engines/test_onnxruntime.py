"""ONNX files, on the real ONNX Runtime."""

import shutil
import subprocess

import pytest
import torch
from support import ONE_STEP, QUICK, ROOT, load

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture(scope="session")
def onnx_files(tmp_path_factory, onnx_python):
    folder = tmp_path_factory.mktemp("onnx")
    subprocess.run([onnx_python, ROOT / "tests/support/write_onnx_files.py", folder], check=True)
    return folder


@pytest.fixture
def run(userbench, onnx_files):
    shutil.copytree(onnx_files, userbench.folder, dirs_exist_ok=True)

    def cases(flags, status=0):
        return userbench.json(f"run cpu {QUICK} -m {flags}", status=status)["cases"]

    return cases


def test_a_file_needs_no_flags_and_says_what_it_is(run, userbench):
    (case,) = run("fixed.onnx --threads 1 --python /bin/false")
    assert case["settings"] == {
        "backend": "onnxruntime",
        "batch_size": 2,
        "model": "fixed",
        "precision": "fp32",
        "test": "eval",
        "threads": 1,
    }
    assert case["parameters"] == 16 * 28 + 401 * 4
    assert userbench.summary()["environ"]["onnxruntime_version"].startswith("1.")
    (again,) = userbench.json(case["command"].removeprefix("userbench "))["cases"]
    assert (again["settings"], again["workload"]) == (case["settings"], case["workload"])


def test_free_sizes_follow_the_flags_and_only_the_batch_has_a_default(run):
    (plain,) = run("tagger.onnx --dim seq_length=4")
    assert (plain["settings"]["batch_size"], plain["settings"]["seq_length"]) == (1, 4)
    (sized,) = run("tagger.onnx -b 3 --dim seq_length=7 --accuracy")
    assert (sized["accuracy"]["values"], sized.get("notes")) == (3 * 7 * 5, None)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("fixed", "--input 2x3x7x7"),
        ("fixed", "--input 2x3x7x7:-3..5"),
        ("tagger", "--input 4x9:int64 --input 5"),
        ("tagger", "--input ids=4x9:int64:7..60 --input scale=5:float32"),
    ],
)
def test_it_gets_the_inputs_that_libtorch_draws(run, model, inputs):
    (case,) = run(f"{model}.onnx {inputs} --reference {model}.pt")
    assert case["accuracy"]["relative_error"] < 1e-5
    (mirrored,) = run(f"{model}.pt {inputs} --reference {model}.onnx")
    assert mirrored["accuracy"]["relative_error"] < 1e-5


def test_saved_inputs_give_pytorchs_output(run, userbench):
    ids, scale = torch.randint(100, (2, 6)), torch.randn(5)
    torch.save({"scale": scale, "ids": ids}, userbench.folder / "given.pt")
    output = torch.jit.load(userbench.folder / "tagger.pt")(ids, scale).detach()
    torch.save(output, userbench.folder / "expected.pt")
    (case,) = run("tagger.onnx --input given.pt --reference expected.pt")
    assert case["accuracy"]["relative_error"] < 1e-5
    assert case["settings"]["batch_size"] == 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("fixed.onnx -b 4", "unsupported", "fixes its batch size at 2"),
        ("fixed.onnx -t train", "unsupported", "cannot train"),
        ("fixed.onnx --input 2x3x9x9", "failed", "check the inputs"),
        ("tagger.onnx --input mask=2x2", "failed", "takes ids: int64 [n, seq_length]; scale"),
        ("tagger.onnx", "failed", "is free; set it with --dim seq_length=N"),
        (
            "tagger.onnx --dim seq_length=4 --dim seq=4",
            "failed",
            "no input of the file has a free size",
        ),
        ("cut.onnx", "failed", "cut off, or is not an ONNX model"),
    ],
)
def test_what_cannot_run_says_why(run, userbench, flags, status, message):
    userbench.write("cut.onnx", (userbench.folder / "fixed.onnx").read_bytes()[:500])
    (case,) = run(flags, status=3)
    assert (case["status"], message in case["error"]) == (status, True), case["error"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--profile-memory", "the onnxruntime engine cannot record that"),
        ("--precision bf16", "no bf16"),
        ("--backend eager", "only onnxruntime can run"),
        ("--engine libtorch", "cannot run this model file"),
        ("--allocator pool", "a pool of its own"),
    ],
)
def test_what_the_engine_lacks_is_refused(run, userbench, flags, message):
    assert message in userbench(f"run cpu -m fixed.onnx {flags}", status=2).stderr


def test_a_file_is_converted_and_its_error_is_against_fp32(run, userbench, cache, onnx_python):
    flags = f"tagger.onnx --dim seq_length=8 --accuracy --python {onnx_python}"
    half, whole = run(f"{flags} --precision fp16,int8")
    assert 0 < half["accuracy"]["relative_error"] < whole["accuracy"]["relative_error"] < 0.1
    assert "int8 covers 2 of" in whole["notes"][0]
    (kept,) = run(f"{flags} --precision int8 --keep-fp32 layers.0")
    assert "int8 covers 1 of" in kept["notes"][0]

    shutil.copy(whole["notes"][1].split()[3].rstrip(","), userbench.folder / "int8.onnx")
    (case,) = run("int8.onnx --dim seq_length=8 --accuracy")
    assert (case["settings"]["precision"], case.get("accuracy")) == ("int8", None)
    assert any("no fp32 form" in warning for warning in case["warnings"])
    race = userbench.json("race -m int8.onnx --dim seq_length=8 --precision fp32 --budget 0.1")
    assert [(x["name"], x["output_error"]) for x in race["entries"]] == [("onnxruntime int8", None)]


@pytest.mark.parametrize(
    ("model", "convolution", "activation"), [("fixed", "0.0", "0.1"), ("newer", "part0", "part1")]
)
def test_a_fused_kernel_is_listed_under_each_module(run, userbench, model, convolution, activation):
    printed = userbench(f"run cpu -m {model}.onnx {ONE_STEP} --group-by module --rows -1").stdout
    profile = userbench.summary()["cases"][0]["profile"]
    (kernel,) = (row for row in profile["rows"] if row["name"].endswith("Conv"))
    assert (kernel["module"], kernel["calls"]) == (convolution, 3)
    (fused,) = (each for each in profile["fused"] if each["name"] == kernel["name"])
    assert (fused["covers"], fused["total_us"]) == ([activation], kernel["total_us"])
    assert any(x.strip().startswith(activation) and "Conv in" in x for x in printed.splitlines())
    trace = load(userbench.case_folder(f"{model}-eval") / "trace/trace.json")
    assert sum(event["name"] == kernel["name"] for event in trace["traceEvents"]) == 3


def test_ab_compares_it_with_another_engine(run, userbench):
    sides = "--control='-m fixed.pt' --treatment='-m fixed.onnx'"
    flags = "--input 2x3x7x7 --require-same-output --budget 1 --threshold 90000%"
    assert userbench.json(f"ab {sides} {flags}")["rows"][0]["ratio"] > 0


@pytest.mark.parametrize(
    "flags",
    [
        "fixed.onnx --group-by module",
        "newer.onnx --input 2x3x7x7:-3..5 --group-by module",
        "tagger.onnx -b 3 --dim seq_length=7 --profile-shapes",
    ],
)
def test_the_python_engine_runs_a_file_as_the_cpp_worker_does(run, onnx_python, flags):
    def seen(case):
        rows = {
            (x["name"], x.get("module"), x.get("shapes"), x["calls"])
            for x in case["profile"]["rows"]
        }
        return case["id"], case["parameters"], case["workload"], rows

    (native,) = run(flags)
    (case,) = run(f"{flags} --engine python --python {onnx_python}")
    assert seen(case) == seen(native)
    assert case["settings"] == native["settings"] | {"engine": "python"}


def test_the_python_engine_gives_a_file_the_same_inputs(run, userbench, onnx_python):
    python = f"--engine python --python {onnx_python}"
    flags = "-m tagger.onnx --input ids=4x9:int64:7..60 --require-same-output --budget 0.1"
    assert userbench.json(f"ab {flags} --threshold 90000% --treatment='{python}'")["rows"][0][
        "pairs"
    ]
    (case,) = run(f"fixed.onnx,tagger.onnx -b 4 --filter 'fixed*' {python}", status=3)
    assert "fixes its batch size at 2" in case["error"]
    (case,) = run(f"tagger.onnx {python}", status=3)
    assert "is free; set it with --dim seq_length=N" in case["error"]


def test_the_python_engine_serves_a_file_on_several_instances(run, userbench, onnx_python):
    flags = "-m fixed.onnx --instances 2 --concurrency 4 --niter 50 --engine python"
    (case,) = userbench.json(f"run serve {flags} --python {onnx_python}")["cases"]
    assert (case["status"], case["settings"]["instances"]) == ("ok", 2)


@pytest.mark.parametrize("engine", ["", "--engine python"])
def test_weights_of_four_bits_are_not_called_int8(run, onnx_python, engine):
    (case,) = run(f"four.onnx {engine} --python {onnx_python}")
    assert case["settings"]["precision"] == "int4"
