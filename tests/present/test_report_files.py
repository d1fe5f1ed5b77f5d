"""The files that `report` writes, and those that it leaves alone."""

import json

import pytest
from nights import profile, write_night, write_nights
from support import QUICK

pytestmark = pytest.mark.slow


def test_it_replaces_only_its_own_files_and_publishes_nothing_from_outside(userbench):
    write_nights(userbench, [5, 5])
    userbench.write("site/runs/notes.js", "mine")
    userbench("report tree -o site")
    first = write_night(userbench, 0, {"a": {"ms": 5, "profile": profile(conv=5)}}, machine="new")
    first.write_text(json.dumps(json.loads(first.read_text()) | {"folder": "../../private"}))
    userbench.write("private/a-eval/trace/trace.json", "{}")
    userbench("report tree -o site")
    assert len(list(userbench.folder.glob("site/runs/*"))) == 3
    assert not list(userbench.folder.glob("site/trace/*"))

    theirs = userbench.write("docs/index.html", "<p>mine")
    assert (
        "not a folder that 'userbench report' wrote"
        in userbench("report tree -o docs", status=2).stderr
    )
    assert theirs.read_text() == "<p>mine"


def test_two_runs_in_one_folder_each_keep_their_trace(userbench):
    for steps in ("4", "4-6"):
        userbench(f"run cpu -m tiny.yaml {QUICK} --profile-iters {steps} -o tree/same")
    userbench("report tree")
    traces = userbench.folder.glob("report/trace/*")
    assert sorted(file.read_text().count("ProfilerStep#") for file in traces) == [1, 3]


def test_a_site_inside_the_tree_is_not_read_as_results(userbench):
    userbench(f"run cpu -m tiny.yaml {QUICK} --profile")
    userbench("report results -o results/site")
    assert userbench("report results -o results/site").stderr == ""
