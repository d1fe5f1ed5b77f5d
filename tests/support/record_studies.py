"""Saves the kinds of result that release b4af11a added, for tests/project/test_release.py.

Usage: USERBENCH_BUILD=BUILD PYTHONPATH=scripts python tests/support/record_studies.py FOLDER

BUILD is a build of the release.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from repositories import SCRIPTED, Repository
from support import QUICK, Userbench, load

# Its throughput and its memory both have other values since schema version 2.
LOADER = """\
import itertools, time, torch

class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        self.held = getattr(self, "held", None) or bytearray(b"x") * (200 << 20)
        return torch.ones(8)

def make():
    net, count = torch.nn.Linear(8, 8), itertools.count()

    def step(batch):
        time.sleep(0.15 if next(count) % 4 == 0 else 0.05)
        return net(batch)

    return dict(model=net, step=step, data=torch.utils.data.DataLoader(Data(), num_workers=2))
"""
LLAMA = """\
name: small_llama
architecture: llama
parameters:
  {layers: 1, width: 16, heads: 2, kv_heads: 1, hidden: 32, vocabulary: 50, positions: 16}
dims: {seq: 4}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [0, 50]}
"""
BOX = "--machine box --commit c0ffee --branch main"


def write_files(userbench):
    userbench.write("loader.py", LOADER)
    userbench.write("llama.yaml", LLAMA)
    tiny = f"-m tiny.yaml --threads 1 {BOX}"
    userbench(
        f"run cpu -m loader.py:make --threads 1 {BOX} --nwarmup 4 --niter 8 --json loader.json"
    )
    userbench(f"run serve {tiny} --target p90=50ms --budget 1 --json serve.json")
    generate = f"-m llama.yaml --prompt 4 --tokens 3 --threads 1 {BOX} {QUICK}"
    userbench(f"run generate {generate} --json generate.json")
    userbench(f"run cpu {tiny} {QUICK} --group-by module")
    userbench("explain latest --try --budget 1 --json explanation.json")
    race = "--backend eager,torchscript --precision fp32,bf16 --budget 1 --group-by module"
    userbench(f"race {tiny} {race} --json race.json")
    sides = "--treatment='-b 64' --metrics cmem --niter 3 --budget 1"
    userbench(f"ab {tiny} {sides} --json ab.json", status=1)
    first, *_, last = Repository(userbench).commit_step_times([10, 10, 20, 20])
    userbench(f"bisect {first} {last} {SCRIPTED} --machine box --json bisection.json", status=1)


def without_paths(value, folder):
    """Leaves out the paths of the machine that recorded the files."""
    if isinstance(value, dict):
        return {key: without_paths(inner, folder) for key, inner in value.items()}
    if isinstance(value, list):
        return [without_paths(inner, folder) for inner in value]
    if not isinstance(value, str):
        return value
    value = "Linux" if value.startswith("Linux ") else value.replace(str(folder), ".")
    return f"/opt/{Path(value).name}" if value.startswith("/") else value


def main(target, userbench):
    write_files(userbench)
    target.mkdir(parents=True)
    shutil.copy(userbench.folder / "loader.py", target / "loader.py.txt")
    for file in userbench.folder.glob("*.json"):
        saved = without_paths(load(file), userbench.folder)
        (target / file.name).write_text(json.dumps(saved, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Userbench(Path(scratch)))
