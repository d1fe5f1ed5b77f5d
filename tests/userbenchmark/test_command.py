"""Scripts and other commands, measured as they are typed."""

import os
import sys

import pytest
from kernels import kernel
from support import QUICK, calls, processes_in
from user_scripts import TWO_PAIRS, case_of, result_of, script, training


def case_folder(userbench, name):
    return max(userbench.folder.glob(f"results/command/*/{name}"))


def steps_ms(case):
    return case["processes"][0]["steps_ms"]


@pytest.mark.slow
def test_a_training_step_is_all_between_two_updates(userbench):
    command = training(userbench, pause=0.02)
    case = case_of(
        userbench, f"{QUICK} --group-by module --profile-stack --profile-memory {command}"
    )
    assert (case["id"], case["settings"]["step"], case["sources"]) == (
        "train",
        "optimizer",
        ["train.py"],
    )
    assert min(steps_ms(case)) > 20
    rows, counts = case["profile"]["rows"], calls(case["profile"])
    assert counts["aten::linear"] == 3 * 3 * 2
    assert counts["Optimizer.step#SGD.step"] == counts["Optimizer.step#Adam.step"] == 3
    assert {"body.0", "head"} <= {row.get("module") for row in rows}
    assert "train.py(17)" in (case_folder(userbench, "train") / "trace/trace.json").read_text()
    assert not processes_in(userbench.folder)


@pytest.mark.slow
@pytest.mark.parametrize("before", ["", "torch.optim.SGD(model.parameters())\n"])
def test_an_inference_step_is_a_call_of_the_module_that_recurs(userbench, before):
    loop = "torch.nn.Linear(4, 4)(x)\nfor _ in range(100):\n    model(x)\n"
    case = case_of(userbench, f"{QUICK} --profile {script(userbench, before + loop)}")
    assert (case["settings"]["step"], case["parameters"]) == ("forward", 25)
    assert calls(case["profile"])["aten::linear"] == 3 * 2


@pytest.mark.slow
def test_a_script_that_ends_early_starts_again_unless_it_is_too_short(userbench):
    case = case_of(userbench, f"--nwarmup 0 --niter 12 {training(userbench, steps=10)}")
    assert len(steps_ms(case)) == 12 and max(steps_ms(case)) < 400
    assert any("started again" in note for note in case["notes"])
    case = case_of(userbench, f"{QUICK} {training(userbench, steps=2)}", status=3)
    assert "too few steps" in case["error"]


@pytest.mark.slow
def test_a_step_ends_with_its_slowest_rank(userbench):
    training(userbench, pause="0.03 * int(__import__('os').environ['RANK'])")
    launcher = f"{sys.executable} -m torch.distributed.run --standalone --nproc-per-node 2"
    case = case_of(userbench, f"{QUICK} --profile -- {launcher} --local-addr 127.0.0.1 train.py")
    assert min(steps_ms(case)) > 30 and not processes_in(userbench.folder)


@pytest.mark.slow
def test_ab_finds_a_change_in_the_loop_itself(userbench, repository):
    command = training(userbench, pause=0.005)
    repository.commit()
    training(userbench, pause=0.05)
    result = result_of(userbench, "ab", f"--base HEAD {TWO_PAIRS} {command}", status=1)
    assert result["rows"][0]["ratio"] > 3


def test_any_other_command_is_timed_whole(userbench):
    work = "x = b'1' * 200_000_000; import time; time.sleep(0.1)"
    summary = result_of(userbench, "run", f'--name big {QUICK} -- {sys.executable} -c "{work}"')
    metrics = summary["metrics"]
    assert summary["cases"][0]["settings"]["step"] == "process"
    assert 0 < metrics["big_cpu_time"] < metrics["big_latency"] - 90
    assert 0.18 < metrics["big_cmem"] < 0.3


def test_each_side_can_have_its_own_command(userbench):
    sides = "--control='-- sleep 0.01' --treatment='-- sleep 0.1'"
    assert userbench.json(f"ab {TWO_PAIRS} {sides}", status=1)["rows"][0]["ratio"] > 3


def test_a_parameter_replaces_only_its_own_braces_and_its_command_repeats_it(userbench):
    command = "-- sh -c 'echo got {to} ${HOME:+kept}'"
    first, second = result_of(userbench, "run", f"{QUICK} --param to=3e-4,a/b {command}")["cases"]
    assert (first["settings"]["to"], second["id"]) == (0.0003, "sh-to=a_b")
    assert "got 3e-4 kept" in (case_folder(userbench, first["id"]) / "log.txt").read_text()
    again = case_of(userbench, second["command"].removeprefix("userbench run command "))
    assert (again["settings"], again["workload"]) == (second["settings"], second["workload"])


@pytest.mark.slow
def test_a_python_function_gets_parameters_of_each_type(userbench):
    source = "def make(a, b, c, d):\n    print('got', (a, b, c, d))\n    return lambda: 0\n"
    userbench.write("net.py", source)
    userbench(
        f"run cpu -m net.py:make {QUICK} --param a=0 --param b=0.5 --param c=false --param d=x"
    )
    assert (
        "got (0, 0.5, False, 'x')"
        in (userbench.case_folder("net.make-eval") / "log.txt").read_text()
    )


@pytest.mark.parametrize("allowing", ["overlay", "landlock", "nothing"])
@pytest.mark.parametrize("name", ["run", "ab", "race --budget 0.1"])
def test_what_a_command_writes_is_dropped(userbench, name, allowing):
    checkpoint = userbench.write("out/checkpoint", "mine")
    flags = "--niter 1 " + ("--threshold 90000% --budget 0.1" if name == "ab" else "")
    command = "-- sh -c 'test -s out/checkpoint && echo lost > out/checkpoint && touch new'"
    userbench(f"{name} {flags} {command}", preexec_fn=kernel(allowing))
    assert checkpoint.read_text() == "mine" and not (userbench.folder / "new").exists()


def test_in_place_keeps_what_it_writes_and_trackers_are_off(userbench):
    command = "-- sh -c 'echo $WANDB_MODE $NEPTUNE_MODE > modes'"
    userbench(f"run --in-place {QUICK} {command}", env=os.environ | {"NEPTUNE_MODE": "sync"})
    assert (userbench.folder / "modes").read_text() == "disabled sync\n"


def test_another_sitecustomize_still_runs(userbench):
    userbench.write("own/sitecustomize.py", "print('mine ran')\n")
    userbench(f"run --niter 1 --nwarmup 0 --env PYTHONPATH=own -- {sys.executable} -c pass")
    log = case_folder(userbench, "python*") / "log.txt"
    assert log.read_text() == "mine ran\n" * 2


@pytest.mark.slow
@pytest.mark.parametrize("allowing", ["overlay", "landlock", "nothing"])
def test_steps_are_found_in_a_command_that_replaces_pythonpath(userbench, allowing):
    training(userbench, steps=20)
    userbench.write("own/sitecustomize.py", "print('mine ran')\n")
    userbench.write("train.sh", f"export PYTHONPATH=own\n{sys.executable} train.py\n")
    case = case_of(userbench, f"{QUICK} --name it -- bash train.sh", preexec_fn=kernel(allowing))
    assert case["settings"]["step"] == "optimizer"
    assert (case_folder(userbench, "it") / "log.txt").read_text() == "mine ran\n"


def test_no_secret_among_the_arguments_is_saved(userbench):
    command = (
        "-- true --hf-token abcdefghijklmnop --url=x:qrstuvwxyzqrstuv --tokenizer bert-base-cased"
    )
    userbench(f"run {QUICK} {command}", env=os.environ | {"MY_SECRET": "qrstuvwxyzqrstuv"})
    saved = "".join(file.read_text() for file in userbench.folder.glob("results/**/*.json"))
    assert "bert-base-cased" in saved and "abcdefgh" not in saved and "qrstuvwx" not in saved
    assert "type it again" in userbench("run command --resume latest", status=2).stderr


def test_a_saved_command_has_its_home_folder_again(userbench):
    userbench(f"run {QUICK} --timeout 9 -- test -d {os.environ['HOME']}/.")
    assert "0 of its 1 cases to run" in userbench("run command --resume latest").stderr


@pytest.mark.slow
def test_the_steps_go_on_with_the_optimizer_of_the_next_fold(userbench):
    folds = """\
while True:
    optimizer = torch.optim.SGD(model.parameters())
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    for _ in range(4):
        optimizer.step()
"""
    case = case_of(userbench, f"--nwarmup 0 --niter 10 --timeout 60 {script(userbench, folds)}")
    assert len(steps_ms(case)) == 10


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("-- sh -c 'echo broken; exit 7'", "failed with status 7"),
        ("-- sh -c 'read line'", "failed with status 1"),
        ("-- absent", "cannot start 'absent'"),
        ("--step optimizer -- true", "before it had taken two steps"),
        ("--profile -- true", "only a Python script that takes steps"),
        ("--timeout 0.5 -- sleep 100", "0.5 s"),
    ],
)
def test_a_command_that_cannot_be_measured_says_why(userbench, rest, words):
    assert words in case_of(userbench, f"{QUICK} {rest}", status=3)["error"]
    assert not processes_in(userbench.folder)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --", "give the command after it"),
        ("run --step train: -- true", "name a module and its function"),
        ("run command", "give the command after '--'"),
        ("run --param n=1 -- true", "has no {n}"),
        ("run --param threads=1 -- echo {threads}", "cannot name"),
        ("run cpu -m tiny.yaml --param n=1", "tiny is neither"),
    ],
)
def test_bad_input_is_refused(userbench, line, words):
    assert words in userbench(line, status=2).stderr


def test_a_commands_results_have_a_history_exports_and_a_dashboard(userbench):
    for _ in range(2):
        userbench(f"run {QUICK} -- true")
    history = userbench.json("history results")
    assert history["runs"] == 2 and history["series"] >= 3
    assert "true,ok,true_sustained" in userbench("export latest --format csv").stdout
    userbench("report results")
    assert "true_latency" in (userbench.folder / "report/index.html").read_text()
