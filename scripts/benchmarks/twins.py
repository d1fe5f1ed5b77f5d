"""Each built-in model against its twin in Python, in live pairs."""

import statistics
from collections.abc import Iterator

from benchmarks.comparisons import first_row
from benchmarks.measuring import Row

LIMIT = 1.03
# An interval whose ends are further apart than this could not have failed.
WIDEST = 1.3
# Small batches, so that a minute holds enough pairs. Batch norm needs two samples to train.
SIZES = {"eval": "-b 1", "train": "-b 2"}
TEXT = "--dim seq=64"
# A model's extra flags, and whether it stands for its family's train step.
TWINS = {
    "alexnet": ("", True),
    "vgg16": ("--dim image=128", False),
    "squeezenet1_1": ("", True),
    "densenet121": ("--dim image=128", True),
    "mobilenet_v2": ("", True),
    "mobilenet_v3_large": ("", False),
    "mnasnet1_0": ("", False),
    "shufflenet_v2_x1_0": ("", True),
    "resnet18": ("", True),
    "resnet50": ("", False),
    "resnet152": ("", False),
    "resnext50_32x4d": ("", False),
    "timm_vision_transformer": ("", True),
    "hf_Bert": (TEXT, False),
    "hf_DistilBert": (TEXT, True),
    "hf_GPT2": (TEXT, True),
}


def against_twin(model: str, test: str) -> tuple[float, Row]:
    flags = f"-m {model} -t {test} {SIZES[test]} {TWINS[model][0]}"
    python = "--control=--engine python"
    for budget in (150, 450):  # Python takes ten seconds to start, and a verdict takes five pairs
        row = first_row("ab", *flags.split(), python, f"--budget={budget}", "--threshold=15%")
        low, high = row["interval"]
        if high / low <= WIDEST:
            break
    measured = f"{row['ratio']:.3f}x ({low:.3f} to {high:.3f})"
    met = low <= LIMIT and high / low <= WIDEST
    return row["ratio"], Row(f"`{flags.strip()}`", measured, f"not above {LIMIT}", met)


def against_python() -> Iterator[Row]:
    for test in SIZES:
        ratios = []
        for model, (_, trains) in TWINS.items():
            if test == "eval" or trains:
                ratio, row = against_twin(model, test)
                ratios.append(ratio)
                yield row
        mean = statistics.geometric_mean(ratios)
        yield Row(f"Geometric mean, {test}", f"{mean:.3f}x", f"at most {LIMIT}", mean <= LIMIT)
