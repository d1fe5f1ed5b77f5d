"""`ab --base`, on real repositories."""

import os
import shutil
import signal
import site
import venv

import pytest
from repositories import SCRIPTED, Repository
from support import BIN, TINY_MODEL, processes_in, wait_until

TWO_PAIRS = "--niter 1 --threads 1 --budget 0.1 --threshold 90000%"
NET = """\
import torch
from helpers import NAME
from library.layers import WIDTH

def make():
    print("loaded", NAME, WIDTH, open("data.txt").read())
    return torch.nn.Linear(4, WIDTH), torch.ones(1, 4)
"""


def test_the_working_tree_is_compared_with_a_revision_and_stays_untouched(userbench, repository):
    first, second = repository.commit_step_times([10, 20])
    userbench.write("step_ms", "25")
    repository.git("add", "step_ms")
    userbench.write("step_ms", "30")
    before = repository.state()
    result = userbench.json(f"ab {SCRIPTED} --base main~1", status=1)
    assert result["rows"][0]["ratio"] == pytest.approx(3)
    assert (result["control"]["label"], result["control"]["environ"]["commit"]) == ("main~1", first)
    assert result["treatment"]["source"] == "the working tree"
    result = userbench.json(f"ab {SCRIPTED} --base {first} --head main", status=1)
    assert result["rows"][0]["ratio"] == pytest.approx(2)
    assert result["treatment"]["environ"]["commit"] == second
    assert repository.state() == before


def test_a_build_runs_once_in_each_copy_and_never_in_the_working_tree(userbench, repository, cache):
    userbench.write(".gitignore", "results/\nstep_ms\n")
    first = repository.commit(files={"source": 10, "step_ms": 999})
    userbench.write("source", "30")
    before = repository.state()
    build = f"--build 'cp source step_ms && git rev-parse HEAD >> {cache}/builds'"
    for _ in range(2):
        result = userbench.json(f"ab {SCRIPTED} --base main {build}", status=1)
        assert (result["rows"][0]["control"], result["rows"][0]["ratio"]) == pytest.approx((10, 3))
    assert (cache / "builds").read_text().split() == [first, first]
    assert repository.state() == before
    failed = userbench(f"ab {SCRIPTED} --base main --build 'echo no luck; false'", status=2)
    assert "build.log ends with: no luck" in failed.stderr


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGKILL])
def test_a_build_that_is_killed_leaves_nothing_and_is_done_again(
    userbench, repository, cache, cause
):
    repository.commit_step_times([10])
    before = repository.state()
    command = f"ab {SCRIPTED} --base main --build 'test -e {cache}/go || (touch begun; sleep 600)'"
    supervisor = userbench.start(command)
    (begun,) = wait_until(lambda: list(cache.glob("revisions/*/*/begun")))
    supervisor.send_signal(cause)
    supervisor.wait()
    wait_until(lambda: not processes_in(begun.parent))
    assert repository.state() == before
    (cache / "go").touch()
    userbench(command)
    assert not begun.exists()


def test_paths_are_those_of_the_revision_inside_the_repository_and_real_outside(userbench, cache):
    shared = userbench.write("outside/net.yaml", TINY_MODEL.format(name="outside", channels=3))
    userbench.folder = userbench.folder / "project"
    userbench.folder.mkdir()
    repository = Repository(userbench)
    suite = "worker: ../worker\nmodel: [net.yaml, ../../outside/net.yaml]\n"
    inside = shared.read_text().replace("outside", "inside")
    repository.commit(files={"bench/suite.yaml": suite, "bench/net.yaml": inside, "step_ms": 10})
    userbench.write("bench/net.yaml", inside.replace("width: 4", "width: 5"))
    userbench.folder = userbench.folder / "bench"
    result = userbench.json(f"ab -c {userbench.folder}/suite.yaml --niter 3 --base HEAD")
    assert [change["cases"] for change in result["differences"]] == [["inside-eval"]]
    assert "inside-eval: the sides loaded different code in bench/net.yaml" in result["notes"]
    assert any(x.startswith("outside-eval: both sides loaded the same") for x in result["notes"])


def test_a_build_is_done_again_when_a_variable_that_it_reads_changes(userbench, repository):
    repository.commit(files={"step_ms": 1, "build": "echo $MS >step_ms"})
    for ms in (10, 20):
        command = f"ab {SCRIPTED} --base main --build 'git ls-files | grep worker && sh build'"
        result = userbench.json(command, env=os.environ | {"MS": str(ms)})
        assert result["rows"][0]["control"] == ms


def test_a_link_that_leaves_the_repository_still_leads_there(userbench, repository, cache):
    (cache / "step_ms").write_text("7")
    (userbench.folder / "step_ms").symlink_to(os.path.relpath(cache / "step_ms", userbench.folder))
    repository.commit()
    assert userbench.json(f"ab {SCRIPTED} --base main")["rows"][0]["control"] == 7


def test_a_submodule_is_at_the_revisions_commit(userbench, repository, tmp_path_factory):
    folder, userbench.folder = userbench.folder, tmp_path_factory.mktemp("inner")
    first, _ = Repository(userbench).commit_step_times([10, 20])
    inner, userbench.folder = userbench.folder, folder
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner, "inner")
    repository.git("-C", "inner", "checkout", "-q", first)
    repository.commit()
    repository.git("-C", "inner", "checkout", "-q", "main")
    flags = SCRIPTED.replace("./worker", "inner/worker")
    assert userbench.json(f"ab {flags} --base main", status=1)["rows"][0]["ratio"] == pytest.approx(
        2
    )


@pytest.mark.slow
@pytest.mark.parametrize("found_by", ["PYTHONPATH", "an editable install"])
def test_a_python_model_imports_the_revisions_own_code(userbench, repository, cache, found_by):
    files = {"bench/helpers.py": "NAME = 'old'", "src/library/layers.py": "WIDTH = 3"}
    repository.commit(files=files | {"src/library/__init__.py": ""})
    userbench.write("bench/helpers.py", "NAME = 'new'")
    userbench.write("src/library/layers.py", "WIDTH = 5")
    userbench.write("bench/net.py", NET)
    userbench.write("data.txt", "untracked")
    flags = f"--env PYTHONPATH={userbench.folder}/src"
    if found_by == "an editable install":
        venv.create(cache / "venv", symlinks=True)
        (packages,) = cache.glob("venv/lib/python*/site-packages")
        (packages / "own.pth").write_text(f"{site.getsitepackages()[0]}\n{userbench.folder}/src\n")
        flags = f"--python {cache}/venv"
    result = userbench.json(f"ab -m bench/net.py:make {flags} {TWO_PAIRS} --base main")
    assert userbench.printed_by("control", "loaded") == {"loaded old 3 untracked"}
    assert userbench.printed_by("treatment", "loaded") == {"loaded new 5 untracked"}
    notes = "\n".join(result["notes"])
    assert "different code in bench/helpers.py, src/library/layers.py" in notes
    assert "git does not track bench/net.py" in notes
    assert any("forked" in sentence for sentence in result["method"])


@pytest.mark.slow
def test_a_plugin_is_built_for_each_side_or_else_found_to_be_the_same(userbench, repository):
    userbench.write(".gitignore", "results/\n*.so\n")
    repository.commit(files={"version": "1"})
    userbench.write("version", "2")
    shutil.copy(BIN / "example-plugin.so", userbench.folder / "net.so")
    command = f"ab --plugin net.so -m gated_mlp --input 1x256 {TWO_PAIRS} --base main"
    assert "both sides loaded the same code" in userbench(command).stderr
    built = userbench(f"{command} --build 'cat {BIN}/example-plugin.so version > net.so'")
    assert "different code in net.so" in built.stdout and "same code" not in built.stderr


def test_commit_labels_alone_are_no_comparison_of_revisions(userbench, repository):
    repository.commit_step_times([10, 13])
    sides = "--control='--commit HEAD~1' --treatment='--commit HEAD'"
    assert "only labels a result" in userbench(f"ab {SCRIPTED} {sides}").stderr


@pytest.mark.slow
def test_each_sides_pythonpath_comes_before_the_current_folder(userbench):
    source = "def make():\n    print('loaded', {})\n    return lambda: 0\n"
    userbench.write("net.py", source.format(2))
    userbench.write("old/net.py", source.format(1))
    sides = "--control='--env PYTHONPATH=old' --treatment='--env PYTHONPATH=.'"
    assert "same code" not in userbench(f"ab -m net:make {TWO_PAIRS} {sides}").stderr
    assert (
        userbench.printed_by("control", "loaded"),
        userbench.printed_by("treatment", "loaded"),
    ) == (
        {"loaded 1"},
        {"loaded 2"},
    )
    assert "same code" in userbench(f"ab -m net.py:make {TWO_PAIRS} {sides}").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--base mian", "--base: git knows no commit 'mian'; did you mean 'main'?"),
        ("--base main --head main:worker", "--head: git knows no commit"),
        ("--head main", "add --base REV"),
        ("--build make", "add --base REV"),
        ("--base main~1 -m later.yaml", "at commit"),
    ],
)
def test_bad_input(userbench, repository, flags, message):
    repository.commit()
    userbench.model("later")
    repository.commit()
    assert message in userbench(f"ab {flags}", status=2).stderr


def test_outside_a_repository_it_says_so(userbench):
    assert "needs a git repository" in userbench("ab --base main", status=2).stderr


def test_a_build_that_hangs_is_given_up_after_the_timeout(userbench, repository):
    repository.commit_step_times([10])
    done = userbench(f"ab {SCRIPTED} --base main --timeout 1 --build 'sleep 1000'", status=2)
    assert "--build was not finished after 1 s; raise --timeout" in done.stderr
    wait_until(lambda: not processes_in(userbench.folder))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a repository to another user")
def test_a_repository_of_another_owner_works_once_git_trusts_it(userbench, repository, monkeypatch):
    repository.commit_step_times([10, 30])
    config = userbench.write("gitconfig", f"[safe]\ndirectory = {userbench.folder}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    for folder in (userbench.folder, userbench.folder / ".git"):
        os.chown(folder, 12345, 12345)
    result = userbench.json(f"ab {SCRIPTED} --base main~1 --head main", status=1)
    assert result["rows"][0]["ratio"] == pytest.approx(3)
