"""Follows docs/tutorial.md as a reader would: its file, its commands and its edits, in order."""

import os
import re
import subprocess

import pytest
from support import BIN, ROOT, load, program

PAGE = (ROOT / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S)
(MODEL,) = (text for language, text in BLOCKS if language == "python")
GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "reader"), ("EMAIL", "reader@localhost"))
}


def apply_edit(path, diff):
    removed, added = (line[1:] for line in diff.splitlines())
    source = path.read_text()
    assert source.count(removed) == 1
    path.write_text(source.replace(removed, added))


def follow_the_page(folder):
    """Returns each finished userbench command. Any other command must succeed."""
    model = folder / "train.py"
    model.write_text(MODEL)
    variables = os.environ | GIT_IDENTITY | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    finished = []
    for language, text in BLOCKS:
        if language == "diff":
            apply_edit(model, text)
        for line in text.splitlines() if language == "sh" else ():
            done = subprocess.run(
                ["bash", "-c", line], cwd=folder, env=variables, capture_output=True, text=True
            )
            if line.startswith("userbench"):
                finished.append(done)
            else:
                assert done.returncode == 0, done.stderr
    return finished


def test_the_page_shows_the_example_as_it_is():
    assert (ROOT / "examples/python/train.py").read_text() == MODEL


@pytest.mark.slow
@pytest.mark.early
@pytest.mark.usefixtures("usual_heap")
def test_the_tutorial_leads_from_a_first_number_to_a_gate(tmp_path):
    program("git")
    first, explained, fixed, gate = follow_the_page(tmp_path)

    for done in (first, explained, fixed):
        assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"^train +1024 ", first.stdout, re.M)
    assert "1. A loop reads a tensor" in explained.stdout and "module head" in explained.stdout

    # Each edit changes the step's time severalfold. A busy machine may still fit too few pairs
    # in the budget for a verdict, so only the direction is required of it.
    faster, slower = map(load, sorted(tmp_path.glob("results/ab/comparison-*.json")))
    assert faster["rows"][0]["ratio"] < 1 < slower["rows"][0]["ratio"]
    assert (slower["verdict"], gate.returncode) in (("regressed", 1), ("inconclusive", 0))
    assert "train_latency" in (tmp_path / "comment.md").read_text()
