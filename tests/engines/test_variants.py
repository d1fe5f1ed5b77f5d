"""Precision, layout, grad mode and backend."""

import pytest
from support import QUICK, calls, shared_data


def operators(userbench, flags):
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} --profile {flags}")["cases"]
    assert (
        userbench.json(case["command"].removeprefix("userbench ") + " --dryrun")["cases"][0][
            "settings"
        ]
        == case["settings"]
    )
    return calls(case["profile"])


def output_notes(userbench, flags):
    quick = "--niter 1 --budget 0.1 --threshold 90000%"
    notes = userbench.json(f"ab -m tiny.yaml {quick} --treatment='{flags}'")["notes"]
    return [note for note in notes if "outputs differ" in note]


@pytest.mark.parametrize(
    "flags",
    [
        "--channels-last",
        "--inference-mode",
        "--backend torchscript",
        "--backend torchscript --no-ofi",
        "--backend torchscript --fuser fuser3",
    ],
)
def test_a_variant_in_fp32_computes_what_the_stock_run_does(userbench, flags):
    assert output_notes(userbench, flags) == []


@pytest.mark.parametrize("precision", ["bf16", "amp"])
@pytest.mark.slow
def test_lower_precision_is_close_but_not_the_same(userbench, precision):
    (note,) = output_notes(userbench, f"--precision {precision}")
    error, largest = (float(part.split()[-1]) for part in note.split(", in values"))
    assert error < 0.1 * largest
    assert operators(userbench, f"--precision {precision} -t train")["optimizer"] == 3


@pytest.mark.slow
def test_each_variant_really_changes_the_work(userbench):
    stock = operators(userbench, "")
    assert operators(userbench, "--precision amp")["aten::_to_copy"] > stock["aten::_to_copy"]
    assert "aten::batch_norm" in stock.keys() - operators(userbench, "--backend torchscript").keys()
    assert "aten::batch_norm" in operators(userbench, "--backend torchscript --no-ofi")
    assert any(
        "LlgaPartition" in name
        for name in operators(userbench, "--backend torchscript --fuser fuser3")
    )
    assert operators(userbench, "--backend torchscript -t train")["aten::convolution_backward"] == 9


def test_precisions_form_a_matrix_and_what_cannot_train_is_unsupported(userbench):
    flags = f"-m tiny.yaml -t eval,train --precision fp32,bf16 --inference-mode {QUICK}"
    assert {case["id"]: case["status"] for case in userbench.json(f"run cpu {flags}")["cases"]} == {
        "tiny-eval-precision=fp32": "ok",
        "tiny-eval-precision=bf16": "ok",
        "tiny-train-precision=fp32": "unsupported",
        "tiny-train-precision=bf16": "unsupported",
    }


@pytest.mark.slow
def test_torchbenchs_own_config_runs(userbench):
    cases = userbench.json(f"run cpu -c {shared_data('torchbench/cpu_test.yaml')} -b 2 {QUICK}")[
        "cases"
    ]
    assert [(case["id"], case["settings"]["fuser"]) for case in cases] == [
        ("resnet50-eval", "fuser3"),
        ("mobilenet_v2-eval", "fuser3"),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--precision tf32", "needs CUDA"),
        ("--precision fx_int8", "quantize in Python"),
        ("--backend torchscript --fuser fuser1", "use fuser3"),
        ("--fuser fuser3", "needs --backend torchscript"),
        ("--torchdynamo inductor", "--backend compile"),
    ],
)
def test_what_this_build_cannot_do_is_refused_by_name(userbench, flags, message):
    assert message in userbench(f"run cpu -m tiny.yaml {flags}", status=2).stderr
