"""Whatever a revision writes, the user's files and the cached checkouts stay as they are."""

import os
import signal
from pathlib import Path

import pytest
from kernels import kernel
from repositories import SCRIPTED, Repository
from support import wait_until

TWO_PAIRS = "--niter 1 --threads 1 --budget 0.1 --threshold 90000%"
TARGETS = "tracked small/x many/x piped/x $STATE {own}/tracked {own}/new new"
WRITER = """\
import os, torch

def make():
    for name in os.path.expandvars("{targets}").split():
        try:
            with open(name, "a") as file:
                file.write(" and more")
            print("wrote", name)
        except PermissionError:
            print("refused", name)
    print("read", os.path.getsize("huge.bin"), open("many/x").read(4))
    return torch.nn.Linear(2, 2), torch.ones(1, 2)
"""


@pytest.fixture
def repository(userbench, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
    return Repository(userbench)


def left_in_temporary():
    return list(Path(os.environ["TMPDIR"]).glob("userbench-*"))


def make_worker_run(userbench, line):
    worker = userbench.folder / "worker"
    worker.write_text(worker.read_text().replace("\n", f"\n{line}\n", 1))


def add_untracked_files(userbench):
    for name in ("small/x", "many/x", "piped/x", "state.txt"):
        userbench.write(name, "mine")
    for number in range(1001):
        userbench.write(f"many/{number}", "")
    os.mkfifo(userbench.folder / "piped/pipe")
    with (userbench.folder / "huge.bin").open("wb") as huge:
        huge.truncate(100 * 10**9)


def small_files(folder):
    files = (x for x in folder.rglob("*") if x.is_file() and "results" not in x.parts)
    return {path: path.read_bytes() for path in files if path.stat().st_size < 10**6}


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", "--no-fork"])
@pytest.mark.parametrize("allowing", ["overlay", "landlock"])
def test_nothing_that_a_model_writes_stays(userbench, repository, cache, allowing, start):
    targets = TARGETS.format(own=userbench.folder)
    repository.commit(files={"net.py": WRITER.format(targets=targets), "tracked": "mine"})
    add_untracked_files(userbench)
    before = small_files(userbench.folder)
    flags = f"-m net.py:make --env STATE={userbench.folder}/state.txt {TWO_PAIRS} {start}"
    userbench(f"ab {flags} --base main", preexec_fn=kernel(allowing))
    assert small_files(userbench.folder) == before
    (checkout,) = cache.glob(f"revisions/*/{userbench.folder.name}")
    assert (checkout / "tracked").read_text() == "mine"
    assert {path.name for path in checkout.iterdir()} == {
        ".git",
        ".gitignore",
        "net.py",
        "tiny.yaml",
        "tracked",
        "worker",
    }
    assert not left_in_temporary()
    for side in ("control", "treatment"):
        log = userbench.side_log(side)
        assert "wrote tracked" in log and "wrote small/x" in log and "read 100000000000 mine" in log
        assert ("refused" in log) == (allowing == "landlock")


@pytest.mark.parametrize("allowing", ["overlay", "landlock", "nothing"])
def test_each_side_keeps_its_own_layer_for_one_command(userbench, repository, allowing):
    make_worker_run(userbench, "echo >>count; echo starts $(wc -l <count); chmod -w .")
    repository.commit_step_times([10])
    for _ in range(2):
        userbench(f"ab {SCRIPTED} --base main", preexec_fn=kernel(allowing))
        for side in ("control", "treatment"):
            counts = [int(word) for word in userbench.side_log(side).split() if word.isdigit()]
            assert counts[0] <= 2 and counts == list(range(counts[0], counts[0] + len(counts)))
            assert len(counts) > 1 and not left_in_temporary()


@pytest.mark.parametrize("allowing", ["overlay", "landlock"])
def test_an_ignored_file_outlives_no_command_even_a_killed_one(
    userbench, repository, cache, allowing
):
    make_worker_run(userbench, f"cat .env && echo bad >step_ms && touch {cache}/seen/it; sleep 600")
    (cache / "seen").mkdir()
    repository.commit(files={".gitignore": "results/\n.env\n", "step_ms": 10})
    userbench.write(".env", "made-up-value")
    before = repository.state()
    supervisor = userbench.start(f"ab {SCRIPTED} --base main", preexec_fn=kernel(allowing))
    wait_until((cache / "seen/it").exists)
    supervisor.send_signal(signal.SIGKILL)
    supervisor.wait()
    wait_until(lambda: not left_in_temporary())
    assert repository.state() == before and not list(cache.rglob(".env"))
    assert [path.read_text() for path in cache.glob("revisions/*/*/step_ms")] == ["10"]


def test_a_comparison_names_no_ignored_file(userbench, repository):
    repository.commit(files={".gitignore": "results/\n.env\n", "step_ms": 10})
    userbench.write(".env", "made-up-value")
    userbench.write("notes", "")
    comment = userbench(f"ab {SCRIPTED} --base main --markdown").stdout
    assert "untracked files: notes." in comment and ".env" not in comment


def test_a_refused_write_names_the_flag_that_allows_it(userbench, repository):
    make_worker_run(userbench, "echo theirs >many/x || exit")
    repository.commit_step_times([10])
    add_untracked_files(userbench)
    command = f"ab {SCRIPTED} --base main"
    assert "--in-place" in userbench(command, status=3, preexec_fn=kernel("landlock")).stdout
    assert "--in-place" in userbench(command, status=2, preexec_fn=kernel("nothing")).stderr
    assert (userbench.folder / "many/x").read_text() == "mine"
    userbench(f"{command} --in-place", preexec_fn=kernel("nothing"))
    assert (userbench.folder / "many/x").read_text() == "theirs\n"


@pytest.mark.parametrize("allowing", ["overlay", "landlock"])
def test_the_cache_and_temporary_files_may_lie_in_the_repository(userbench, repository, allowing):
    make_worker_run(userbench, "mktemp && echo 99 >>tiny.yaml || exit")
    repository.commit_step_times([10, 20])
    userbench.write("tmp/keep", "")
    inside = {"USERBENCH_CACHE": userbench.folder / "cache", "TMPDIR": userbench.folder / "tmp"}
    options = {"env": os.environ | inside, "preexec_fn": kernel(allowing), "status": 1}
    result = userbench.json(f"ab {SCRIPTED} --base main~1", **options)
    assert result["rows"][0]["ratio"] == pytest.approx(2)
    assert [path.name for path in (userbench.folder / "tmp").iterdir()] == ["keep"]
    assert not repository.git("diff")


@pytest.mark.parametrize("damage", ["edited", "deleted", "added"])
def test_a_damaged_checkout_is_made_anew(userbench, repository, cache, damage):
    repository.commit_step_times([10])
    userbench(f"ab {SCRIPTED} --base main")
    (file,) = cache.glob("revisions/*/*/step_ms")
    if damage == "deleted":
        file.unlink()
    else:
        file.with_name("step_ms" if damage == "edited" else "stray").write_text("30")
    assert userbench.json(f"ab {SCRIPTED} --base main")["rows"][0]["control"] == 10
    assert not file.with_name("stray").exists()


@pytest.mark.parametrize("allowing", ["overlay", "landlock"])
def test_a_build_changes_no_file_of_the_users(userbench, repository, allowing):
    (userbench.folder / "link").symlink_to(userbench.folder / "step_ms")
    repository.commit_step_times([10])
    userbench(
        f"ab {SCRIPTED} --base main --build 'echo 20 >link; mktemp'", preexec_fn=kernel(allowing)
    )
    assert (userbench.folder / "step_ms").read_text() == "10"


def test_a_build_is_kept_only_while_all_that_it_reads_is_known(userbench, repository, cache):
    repository.commit(files={"step_ms": 1, ".gitignore": "results/\n.env\n"})
    for ms in (10, 20):
        (cache / "build").write_text(f"echo {ms} >step_ms")
        result = userbench.json(f"ab {SCRIPTED} --base main --build 'sh {cache}/build'")
        assert result["rows"][0]["control"] == ms
    repository.commit(files={"build": "cp $USERBENCH_REPOSITORY/.env .", ".env": "made-up"})
    userbench(f"ab {SCRIPTED} --base main --build 'sh build'")
    assert not list(cache.rglob(".env"))


def test_a_folder_that_the_revision_tracks_a_part_of_is_borrowed(userbench, repository):
    make_worker_run(userbench, "cat data/x || exit")
    repository.commit(files={"step_ms": 10, "data/.gitkeep": ""})
    repository.git("rm", "-q", "data/.gitkeep")
    repository.commit(files={".gitignore": "results/\ndata/\n", "data/x": ""})
    userbench(f"ab {SCRIPTED} --base main~1")
