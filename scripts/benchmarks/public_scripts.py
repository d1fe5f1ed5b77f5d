"""What `explain --try` gains on training scripts that we did not write, and whether its lines hold.

PUBLIC_SCRIPTS may name a folder that has the checkouts already. No data set is downloaded.
"""

import array
import contextlib
import os
import pickle
import random
import shutil
import statistics
import struct
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import Row
from benchmarks.racing import empty_compiler_cache, python
from benchmarks.tuning import result_of

COMMITS = {
    "karpathy/nanoGPT": "3adf61e154c3fe3fca428ad6bc3818b27a3b8291",
    "pytorch/examples": "77f55b912142e11fcfdf5b530231fb9c52f181e8",
}
TEXTS = Path("examples/word_language_model/data/wikitext-2")
# These are the settings that its README gives for a CPU.
SMALL_GPT = (
    "train.py config/train_shakespeare_char.py --device=cpu --compile=False --eval_iters=20 "
    "--log_interval=1 --block_size=64 --batch_size=12 --n_layer=4 --n_head=4 --n_embd=128 "
    "--max_iters=2000 --lr_decay_iters=2000 --dropout=0.0"
)


@dataclass
class Script:
    folder: str
    arguments: str
    # The script prints a line that starts so after every few steps.
    progress: str


SCRIPTS = {
    "nanoGPT": Script("nanoGPT", SMALL_GPT, "iter "),
    "MNIST": Script("examples/mnist", "main.py", "Train Epoch"),
    "The word language model": Script(
        "examples/word_language_model", "main.py --log-interval 2", "| epoch"
    ),
}


def check_out() -> None:
    for name, commit in COMMITS.items():
        folder = name.partition("/")[2]
        if known := os.getenv("PUBLIC_SCRIPTS"):
            shutil.copytree(Path(known, folder), folder)
        else:
            subprocess.run(["git", "clone", "-q", f"https://github.com/{name}"], check=True)
            subprocess.run(["git", "-C", folder, "checkout", "-q", commit], check=True)


def write_texts() -> None:
    """Both language models learn the smallest file of WikiText-2."""
    text = (TEXTS / "test.txt").read_bytes()
    for name in ("train.txt", "valid.txt"):
        (TEXTS / name).write_bytes(text)
    folder = Path("nanoGPT/data/shakespeare_char")
    folder.mkdir(parents=True, exist_ok=True)
    numbers = {letter: number for number, letter in enumerate(sorted(set(text)))}
    for name in ("train.bin", "val.bin"):
        (folder / name).write_bytes(array.array("H", map(numbers.__getitem__, text)).tobytes())
    (folder / "meta.pkl").write_bytes(pickle.dumps({"vocab_size": len(numbers)}))


def write_digits() -> None:
    """Each of ten patterns has noise on half its pixels, in files of MNIST's format and size."""
    folder, draws = Path("examples/data/MNIST/raw"), random.Random(0)
    folder.mkdir(parents=True)
    patterns = [draws.randbytes(392) for _ in range(10)]
    for name, count in (("train", 60_000), ("t10k", 10_000)):
        labels = bytes(draws.choices(range(10), k=count))
        images = b"".join(patterns[label] + draws.randbytes(392) for label in labels)
        header = struct.pack(">4I", 2051, count, 28, 28)
        (folder / f"{name}-images-idx3-ubyte").write_bytes(header + images)
        (folder / f"{name}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, count) + labels)


def seconds_between_lines(script: Script, folder: str, shell_lines: str) -> float:
    """Times the script from outside, by its own log, once it has warmed up."""
    warmup_s, timed_s = 2, 5
    compiler = Path(python()).with_name("x86_64-conda-linux-gnu-g++")
    command = f"{shell_lines}\nCXX={compiler} exec {python()} -u {script.arguments}"
    times: list[float] = []
    with subprocess.Popen(["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE) as process:
        for line in process.stdout or ():
            times += [time.perf_counter()] if line.startswith(script.progress.encode()) else []
            if len(times) > 2 and times[-1] - times[2] > warmup_s + timed_s:
                break
        process.kill()
    warm = [each for each in times if each > times[2] + warmup_s]
    return (warm[-1] - warm[0]) / (len(warm) - 1)


def gain_of_lines(script: Script, edit: str) -> float:
    edited = f"{script.folder}-edited"
    shutil.copytree(script.folder, edited)
    if "\n+++ " in edit:
        subprocess.run(["patch", "-sp0"], input=edit, text=True, cwd=edited, check=True)
    exports = "\n".join(line for line in edit.splitlines() if line.startswith("export "))
    return statistics.geometric_mean(
        seconds_between_lines(script, script.folder, "")
        / seconds_between_lines(script, edited, exports)
        for _ in range(2)
    )


def fixes() -> Iterator[Row]:
    check_out()
    write_texts()
    write_digits()
    gains = []
    for name, script in SCRIPTS.items():
        with empty_compiler_cache():
            with contextlib.chdir(script.folder):
                start = time.perf_counter()
                found = result_of(f"explain --try -- {python()} {script.arguments}")
                took = time.perf_counter() - start
            best = found["cases"][0]["best"]
            gains.append(1 / best["ratio"] if best else 1)
            how = (
                f"`{best['flags']}`, whose losses differ by {best['loss_gap']:.2%}"
                if best
                else "nothing"
            )
            yield Row(name, f"{gains[-1]:.2f}x in {took:.0f} s, with {how}", "180 s", took <= 180)
            if best:
                gain = gain_of_lines(script, best["edit"])
                is_near = abs(gain / gains[-1] - 1) <= 0.1
                yield Row(
                    "Its lines, by the script's own log", f"{gain:.2f}x", "within 10%", is_near
                )
    mean = statistics.geometric_mean(gains)
    yield Row("The geometric mean", f"{mean:.2f}x", "1.5x", mean >= 1.5)
