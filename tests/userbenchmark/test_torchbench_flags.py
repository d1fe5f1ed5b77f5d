"""A command line of TorchBench's cpu userbenchmark works here, or is refused with the reason."""

import pytest


def cases(userbench, flags):
    return userbench.json(f"run cpu {flags} --dryrun")["cases"]


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("--precision bypass", ""),
        ("--no-output-iter-metrics", ""),
        ("--use_cosine_similarity", ""),
        ("--num-batch 1", ""),
        ("--batch 4 --nit=7 --chan", "-b 4 --niter 7 --channels-last"),
        ("--batch_size 4", "-b 4"),
    ],
)
def test_a_spelling_of_theirs(userbench, theirs, ours):
    assert cases(userbench, f"-m resnet18 {theirs}") == cases(userbench, f"-m resnet18 {ours}")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--precision amp_bf16 --backend torchscript", "use bf16"),
        ("--num-batch 2", "a step is always one batch"),
        ("--n 3", "--n"),
    ],
)
def test_what_is_refused_says_why(userbench, flags, reason):
    assert reason in userbench(f"run cpu -m resnet18 {flags}", status=2).stderr


def test_their_configs(userbench):
    userbench.write("all.yaml", "model:\ntest: eval\n")
    assert len(cases(userbench, "-c all.yaml")) == len(cases(userbench, ""))
    assert cases(userbench, "-c cpu_test.yaml")
