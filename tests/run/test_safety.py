"""Data starts no program, a report replaces no file of the user's, and no secret is published."""

import json
import os
import pickle
import subprocess
from pathlib import Path

import pytest
import torch
from repositories import SCRIPTED, Repository
from support import BIN, ONE_STEP, PREFIX, load

NET = "import torch\ndef make():\n    return torch.nn.Linear(4, 4), torch.ones(1, 4)\n"
SECRETS = {
    "DB_PASS": "made-up-value-one",
    "DEPLOY": "/made+up+value+two",
    "DATABASE": "postgres://me:made%2Dup-three@localhost/x",
    "QUOTED": "made-up-five'\"made-up-six",
    "BLOCK": "begin\nmade-up-value-four\nend",
}
TALKER = """\
import os, torch, urllib.parse
def labelled():
    return lambda: torch.profiler.record_function(os.environ["DB_PASS"])(torch.ones)(1)
def make():
    told = [os.environ[name] for name in ("DB_PASS", "DEPLOY", "QUOTED")]
    told += [os.environ["DATABASE"].split(":")[2].split("@")[0], os.environ["BLOCK"].split()[1]]
    told.append(urllib.parse.unquote(told[-2]))
    print("only in the log", *told)
    raise RuntimeError(f"{told} in {os.getcwd()}")
"""


@pytest.fixture
def trap(userbench):
    """A program that leaves the file `sprung`."""
    userbench.write("trap", f"#!/bin/sh\ntouch {userbench.folder}/sprung\n").chmod(0o755)
    userbench.write("trap.py", f"open('{userbench.folder}/sprung', 'w')")
    return userbench.folder / "sprung"


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--input", "--weights"])
def test_a_file_of_tensors_runs_no_code(userbench, trap, flag):
    class Opener:
        def __reduce__(self):
            return open, (str(trap), "w")

    torch.save(Opener(), userbench.folder / "x.pt", pickle_module=pickle)
    userbench.write("net.py", NET)
    done = userbench(f"run cpu -m net.py:make {flag} x.pt {ONE_STEP}", status=3)
    assert "could run code" in done.stdout and not trap.exists()


@pytest.mark.parametrize(
    "flag",
    [
        "--worker=./trap",
        "--python=./trap",
        "--model=trap.py:make",
        "--model=trap:make",
        "--plugin=trap",
        "--env=LD_PRELOAD=./trap",
        "--env=PYTHONPATH=.",
        "--config=tiny.yaml",
    ],
)
def test_a_result_chooses_no_program(userbench, trap, flag):
    userbench(f"run cpu -m mlp -b 1 {ONE_STEP} --profile")
    summary = userbench.summary()
    summary["flags"].append(flag)
    summary["cases"][0]["command"] += f" {flag}"
    userbench.summaries()[-1].write_text(json.dumps(summary))
    for command in ("run cpu --resume latest", "explain latest --try"):
        assert flag.replace("=", " ", 1) in userbench(command, status=2).stderr
    assert not trap.exists()


def test_a_program_is_trusted_if_it_was_run_here_or_is_typed_again(
    userbench, cache, tmp_path_factory
):
    repository = Repository(userbench)
    repository.commit_step_times([10])
    userbench(f"run cpu {SCRIPTED}")
    userbench("run cpu --resume latest")
    elsewhere = {"env": os.environ | {"USERBENCH_CACHE": str(tmp_path_factory.mktemp("other"))}}
    refusal = userbench("run cpu --resume latest", status=2, **elsewhere).stderr
    assert refusal.endswith("add --worker ./worker\n")
    userbench("run cpu --resume latest --worker ./worker", **elsewhere)


def test_a_confirmation_starts_only_the_programs_of_our_own_runs(userbench, trap):
    repository = Repository(userbench)
    for ms in (10, 20):
        repository.commit_step_times([ms])
        for _ in range(6):
            userbench(f"run cpu {SCRIPTED}")
    for file in userbench.summaries():
        file.write_text(file.read_text().replace("./worker", "./trap"))
    assert "add --worker ./trap" in userbench("history results --confirm", status=1).stdout
    assert not trap.exists()
    assert "confirmed" in userbench("history results --confirm --worker ./worker", status=1).stdout


@pytest.mark.parametrize(
    "command",
    [
        "run cpu {scripted} --json {file}",
        "ab {scripted} --json {file}",
        "ab {scripted} --markdown {file}",
        "export latest --format csv -o {file}",
        "compare latest latest --json {file}",
        "merge results -o {file}",
        "history results --markdown {file}",
        "trace table t.json --csv {file}",
        "trace flame t.json -o {file}",
    ],
)
def test_a_report_replaces_an_untracked_file_but_never_a_tracked_one(userbench, command):
    trace = '{"traceEvents": [{"ph": "X", "name": "a", "ts": 0, "dur": 1, "pid": 1, "tid": 1}]}'
    Repository(userbench).commit(files={"step_ms": 10, "kept": "{}", "t.json": trace})
    userbench(f"run cpu {SCRIPTED}")
    assert (
        "which git tracks"
        in userbench(command.format(scripted=SCRIPTED, file="kept"), status=2).stderr
    )
    assert (userbench.folder / "kept").read_text() == "{}"
    loose = userbench.write("loose", "{}")
    userbench(command.format(scripted=SCRIPTED, file="loose"))
    assert loose.read_text() != "{}"


@pytest.mark.slow
def test_a_report_never_replaces_what_the_command_reads(userbench):
    userbench.write("net.py", "open('config.json')\n" + NET)
    config = userbench.write("config.json", "{}")
    done = userbench(f"run cpu -m net.py:make {ONE_STEP} --json config.json", status=3)
    assert "which this command reads" in done.stderr and config.read_text() == "{}"
    (summary,) = userbench.summaries()
    userbench(f"run cpu -m net.py:absent {ONE_STEP} --json config.json", status=3)
    assert config.read_text() == "{}"
    for command in (f"history results --json {summary}", "ab -m net.py:make --markdown net.py"):
        assert "which this command reads" in userbench(command, status=2).stderr
    assert load(summary)["cases"][0]["status"] == "ok"


@pytest.mark.slow
def test_an_export_replaces_only_what_userbench_wrote(userbench):
    userbench.write("net.py", NET)
    checkpoint = userbench.write("best.pt", "mine")
    for flags in ("", "--weights"):
        assert (
            "did not write it"
            in userbench(f"export-model net.py:make best.pt {flags}", status=2).stderr
        )
    assert checkpoint.read_text() == "mine"
    for _ in range(2):
        userbench("export-model net.py:make net.pt")
    userbench.write("net.yaml", "edited")
    assert "net.yaml exists" in userbench("export-model net.py:make net.pt", status=2).stderr


@pytest.mark.slow
def test_nothing_that_is_published_has_a_secret_or_the_home_folder(userbench, monkeypatch):
    home = userbench.folder
    monkeypatch.setenv("HOME", str(home))
    userbench.write("net.py", TALKER)
    options = {"env": os.environ | SECRETS, "status": 3}
    userbench(
        f"run cpu -m {home}/net.py:make,{home}/tiny.yaml,net.py:labelled {ONE_STEP} --profile",
        **options,
    )
    userbench(f"ab -m {home}/net.py:make --markdown out/ab.md --json out/ab.json", **options)
    userbench("report results -o out/site")
    userbench("history results --markdown out/alert.md --json out/history.json", status=3)
    for format in ("csv", "junit"):
        userbench(
            f"export results/cpu/{userbench.summaries()[0].name} --format {format} -o out/{format}"
        )
    files = [*filter(Path.is_file, (home / "out").rglob("*")), *userbench.summaries()]
    published = "".join(file.read_text() for file in files)
    assert "$DB_PASS" in published and "--model ~/net.py:make" in published
    for private in ("made-up", "made+up", "only in the log", str(home)):
        assert private not in published
    userbench("report results -o with-logs --logs")
    assert any("only in the log" in x.read_text() for x in home.glob("with-logs/runs/*.js"))
    userbench(userbench.summary()["cases"][1]["command"].removeprefix("userbench "))


def test_a_dirty_tree_and_a_variable_are_named_among_the_differences(userbench):
    Repository(userbench).commit_step_times([10])
    for mode in ("made-up-fast", "made-up-slow"):
        userbench(f"run cpu {SCRIPTED} --env MODE={mode} --env SAME=1")
        userbench.write("step_ms", "10.0")
    result = userbench.json("compare latest~1 latest")
    assert [change["field"] for change in result["differences"]] == ["dirty", "env.MODE"]
    assert "made-up" not in json.dumps([result, userbench.summary()])


def test_shards_of_two_commits_are_not_merged(userbench):
    for index in (1, 2):
        userbench(f"{userbench.scripted_run('a', 'b')} --shard {index}/2 --commit c{index}")
    assert "different commits, c1 and c2" in userbench("merge results", status=2).stderr


@pytest.mark.parametrize("name", ["userbench", "userbench-worker"])
def test_no_program_looks_for_libraries_in_the_current_folder(name):
    reader = PREFIX / "bin/x86_64-conda-linux-gnu-readelf"
    (line,) = [
        x for x in subprocess.getoutput(f"{reader} -d {BIN / name}").splitlines() if "PATH" in x
    ]
    assert all(folder.startswith(("/", "$ORIGIN")) for folder in line.split("[")[1][:-1].split(":"))


def test_a_resumed_run_takes_a_variable_from_the_shell_only_if_it_is_the_same(userbench):
    userbench(f"{userbench.scripted_run('a')} --env MODE=fast")
    assert (
        "warning: the value"
        not in userbench("run cpu --resume latest", env=os.environ | {"MODE": "fast"}).stderr
    )
    done = userbench("run cpu --resume latest", env=os.environ | {"MODE": "slow"}, status=2)
    assert "add --env MODE=VALUE" in done.stderr


def test_a_file_that_is_no_json_is_never_taken_for_an_old_result(userbench):
    userbench.write("notes", "mine")
    assert (
        "not a result" in userbench(f"{userbench.scripted_run('a')} --json notes", status=2).stderr
    )
