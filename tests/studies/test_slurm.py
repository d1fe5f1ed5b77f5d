"""`run --slurm`, on a real Slurm."""

import os
import shlex
import signal

import pytest
from slurm_cluster import running_cluster, slurm
from support import QUICK, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as monkeypatch, running_cluster(monkeypatch):
        yield


def start_with_a_hanging_task(userbench):
    """Returns the command and the id of the task, once the other has finished."""
    userbench.model("hangs")
    flags = f"-m tiny.yaml,hangs.yaml {QUICK} --worker {userbench.scripted_worker()}"
    running = userbench.start(f"run cpu {flags} --slurm=--array=1-50")
    wait_until(lambda: userbench.statuses() == ["ok", "pending"])
    (log,) = wait_until(lambda: list(userbench.folder.glob("results/*/*/slurm/*/*/hangs-eval")))
    return running, log.parents[1].name.replace("-", "_")


def test_a_real_suite_runs_on_exclusive_nodes_and_comes_back_as_one_run(cluster, userbench):
    userbench.write("my suite.yaml", "model: tiny.yaml\ntest: [eval, train]\nbatch_size: [1, 2]\n")
    flags = f"-c 'my suite.yaml' {QUICK} --profile --threads 1 --tag note=\"it's 100%\""
    done = userbench(f"run cpu {flags} --slurm='-p bench --array=0-2 --comment=mine'")
    summary = userbench.summary()
    assert (len(userbench.summaries()), userbench.statuses()) == (1, ["ok"] * 4)
    assert "[4/4]" in done.stderr
    assert len(summary["metrics"]) == 16
    assert summary["environ"]["tags"] == {"note": "it's 100%"}
    for case in summary["cases"]:
        assert case["environ"]["pytorch_version"] == summary["environ"]["pytorch_version"]
        assert (userbench.case_folder(case["id"]) / "trace/trace.json").exists()
    assert userbench.json("history results")["runs"] == 1

    tasks = slurm("squeue", "--noheader", "--array", "--states=all", "--format=%k %h %C %N")
    mine = [line.split() for line in tasks.splitlines() if line.startswith("mine")]
    assert {(shared, cpus) for _, shared, cpus, _ in mine} == {("NO", "2")}
    assert {node for *_, node in mine} == {"one", "two"}


def test_a_killed_task_fails_its_cases_and_resuming_runs_them(cluster, userbench):
    running, task = start_with_a_hanging_task(userbench)
    slurm("scancel", "--signal=KILL", "--full", task)
    assert running.wait(60) == 3
    assert userbench.statuses() == ["ok", "failed"]
    before = userbench.summary()
    assert f"lost with Slurm task {task}" in before["cases"][1]["error"]

    userbench.write("healed", "")
    after = userbench.json("run cpu --resume latest --slurm")
    assert userbench.statuses() == ["ok", "ok"]
    assert after["cases"][0] == before["cases"][0]


def test_ctrl_c_cancels_the_job_and_keeps_what_finished(cluster, userbench):
    running, _ = start_with_a_hanging_task(userbench)
    running.send_signal(signal.SIGINT)
    assert running.wait(60) == 130
    assert userbench.statuses() == ["ok", "pending"]
    wait_until(lambda: not slurm("squeue", "--noheader"))


def test_resuming_gathers_what_tasks_finished_unwatched(cluster, userbench):
    running = userbench.start(f"run cpu -m tiny.yaml {QUICK} --slurm=--hold")
    job = running.stderr.readline().split()[3]
    running.kill()
    slurm("scontrol", "release", job)
    wait_until(lambda: not slurm("squeue", "--noheader"))
    assert userbench.statuses() == ["pending"]
    assert "0 of its 1 cases" in userbench("run cpu --resume latest").stderr
    assert userbench.statuses() == ["ok"]


def test_each_node_shares_out_its_own_cpus(cluster, userbench, two_cores):
    """The submitting machine has one core, and not even one of those that are named."""
    nodes = os.getenv("HWLOC_SYNTHETIC")
    exported = f"PATH,SLURM_CONF,HWLOC_THISSYSTEM{f',HWLOC_SYNTHETIC={nodes}' if nodes else ''}"
    slurm_flags = shlex.quote(shlex.quote(f"--export={exported}"))
    flags = f"--cores {two_cores} --launcher-args='--ncores-per-instance 1' --slurm={slurm_flags}"
    small = os.environ | {"HWLOC_SYNTHETIC": "[numa] core:1 pu:1", "HWLOC_THISSYSTEM": "1"}
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {flags}", env=small)["cases"]
    assert (case["status"], len(case["instances"]), len(case["processes"])) == ("ok", 2, 2)


def test_a_job_has_its_nodes_memory_and_no_secret_in_its_script(cluster, userbench):
    hiding = os.environ | {"SQUEUE_PARTITION": "other", "SCANCEL_PARTITION": "other"}
    flags = f"{userbench.scripted_run('tiny')} --env API_TOKEN=swordfish --env STEP_MS=7"
    running = userbench.start(f"{flags} --slurm='--hold --array=0-15:4'", env=hiding)
    job = running.stderr.readline().split()[3]
    script = slurm("scontrol", "write", "batch_script", job, "-")
    assert "/4" in script and "swordfish" not in script
    slurm("scontrol", "release", job)
    assert running.wait(60) == 0
    assert userbench.summary()["metrics"]["tiny-eval_latency"] == 7
    assert "MinMemoryNode=0" in slurm("scontrol", "show", "job", job)


def test_a_refused_job_leaves_no_run(cluster, userbench):
    command = "run cpu -m tiny.yaml"
    assert "nvalid partition" in userbench(f"{command} --slurm='-p none'", status=2).stderr
    assert "drop --shard" in userbench(f"{command} --slurm --shard 1/2", status=2).stderr
    no_slurm = os.environ | {"PATH": "/nonexistent"}
    assert "cannot start sbatch" in userbench(f"{command} --slurm", status=2, env=no_slurm).stderr
    assert not list(userbench.folder.glob("results/cpu/*"))
