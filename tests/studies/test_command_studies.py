"""Comparing, bisecting, racing, tuning and explaining scripts."""

import socket
import sys

import pytest
from support import processes_in
from user_scripts import TWO_PAIRS, result_of, script, training

pytestmark = pytest.mark.slow

LOOP = """\
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
while True:
    optimizer.zero_grad()
    (model(x).square().sum() * {scale}).backward()
    optimizer.step()
    time.sleep({pause})
"""
ANY_SPEED = f"{TWO_PAIRS} --threshold 90000%"


def looping(userbench, scale=1, pause=0.0, before=""):
    return script(userbench, before + LOOP.format(scale=scale, pause=pause))


def test_a_script_without_a_seed_is_checked_by_its_loss(userbench, repository):
    command = looping(userbench)
    repository.commit()
    looping(userbench, pause=0.001)
    userbench(f"ab --base HEAD {ANY_SPEED} --require-same-output {command}")
    looping(userbench, scale=2)
    result = result_of(userbench, "ab", f"--base HEAD {ANY_SPEED} {command}")
    assert any("outputs differ" in note for note in result["notes"])


def test_a_script_that_differs_from_itself_is_unchecked(userbench):
    command = looping(userbench, scale="(1 + int.from_bytes(__import__('os').urandom(3)))")
    result = result_of(userbench, "ab", f"{ANY_SPEED} {command}")
    assert any("two starts of the script differ" in line for line in result["notes"])
    assert not any("outputs differ" in note for note in result["notes"])


def test_scripts_that_need_one_port_run_one_after_the_other(userbench):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    server = f"import socket\nserver = socket.create_server({address})\n"
    command = looping(userbench, pause="float(sys.argv[1])", before=server)
    sides = f"--control='{command} 0.005' --treatment='{command} 0.05'"
    result = userbench.json(f"ab {TWO_PAIRS} {sides}", status=1)
    assert result["rows"][0]["ratio"] > 3 and not processes_in(userbench.folder)
    assert any("one after the other" in x and "already in use" in x for x in result["notes"])


def test_scripts_start_side_by_side(userbench, tmp_path_factory):
    meeting = tmp_path_factory.mktemp("meeting")
    wait = f"""\
import os
open(f"{meeting}/{{os.getpid()}}", "w").close()
while len(os.listdir("{meeting}")) % 2:
    time.sleep(0.01)
"""
    userbench(f"ab {ANY_SPEED} --timeout 120 {looping(userbench, before=wait)}")
    assert len(list(meeting.iterdir())) >= 4


def test_bisect_names_the_commit_that_slowed_a_script(userbench, repository):
    commits = []
    for pause in (0.005, 0.0051, 0.05):
        command = training(userbench, pause=pause)
        commits.append(repository.commit())
    result = result_of(userbench, "bisect", f"HEAD~2 HEAD {TWO_PAIRS} {command}", status=1)
    assert [culprit["commit"] for culprit in result["culprits"]] == commits[-1:]


def test_a_parameter_that_changes_the_loss_can_win_a_race(userbench):
    command = looping(userbench, scale="float(sys.argv[1])", pause="0.05 / float(sys.argv[1])")
    race = result_of(userbench, "race", f"--param n=1,10 --budget 0.1 {command} {{n}}")
    assert race["winner"] == "train-n=10"
    assert "results differ" in " ".join(race["entries"][0]["notes"])


def test_explain_profiles_a_script_and_leaves_its_files(userbench):
    loop = """\
open("checkpoint", "w").close()
while True:
    model(x)
    sum(value.item() for value in torch.ones(2000))
"""
    result = result_of(userbench, "explain", f"--niter 5 {script(userbench, loop)}")
    assert result["findings"][0]["kind"] == "scalar_reads"
    assert not (userbench.folder / "checkpoint").exists()


def test_tune_finds_the_threads_of_a_script(userbench):
    command = looping(userbench, pause="0.005 if torch.get_num_threads() == 1 else 0.05")
    flags = "--budget 60 --allocator system --save best.yaml"
    result = result_of(userbench, "tune", f"{flags} {command}")
    assert result["confirmed"] and "--threads 1" in result["command"]
    assert result["command"].endswith(f"{sys.executable} train.py".rpartition("/")[2])
    assert userbench.json("run command -c best.yaml --niter 3")["metrics"]["train_latency"] < 30


def test_asking_for_help_starts_nothing(userbench):
    assert "Usage" in userbench("explain --help -- touch started").stdout
    assert not (userbench.folder / "results").exists()
