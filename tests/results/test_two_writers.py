"""Two commands at once, or one that is stopped, leave the old state or the new one."""

import json
import resource
import signal

import pytest
from nights import noisy, write_night, write_nights
from support import QUICK, load, wait_until, with_own_mounts

LOADED = """\
import torch

def make():
    data = torch.utils.data.DataLoader(torch.ones(64, 4), batch_size=4, num_workers=2)
    return {"model": torch.nn.Linear(4, 4), "data": data}
"""


def test_no_acknowledgement_is_lost(userbench):
    for night, ms in enumerate(noisy([40] * 10 + [60] * 5)):
        write_night(userbench, night, {f"m{index}": ms for index in range(12)})
    ids = [change["id"] for change in userbench.json("history tree", status=1)["changes"]]
    writers = [userbench.start(f"history tree --ack {each} --reason fine") for each in ids]
    assert all("Acknowledged" in "".join(writer.communicate()) for writer in writers)
    assert [each["acknowledged"] for each in userbench.json("history tree")["changes"]] == [
        True
    ] * 12


def test_only_one_of_several_resumes_runs(userbench):
    first = userbench.start(userbench.scripted_run("tiny", "hangs"))
    wait_until(lambda: userbench.statuses() == ["ok", "pending"])
    first.kill()
    first.wait()
    resumes = [userbench.start("run cpu --resume latest") for _ in range(4)]
    wait_until(lambda: [each.poll() for each in resumes].count(2) == 3)
    assert [each.poll() for each in resumes].count(None) == 1
    assert all("still running" in each.stderr.read() for each in resumes if each.poll())


def test_a_merged_summary_never_appears_before_its_files(userbench):
    names = [f"m{index}" for index in range(8)]
    for shard in (1, 2):
        userbench(f"{userbench.scripted_run(*names)} --shard {shard}/2 --results part{shard}")
    for folder in userbench.folder.glob("part*/cpu/*/*-eval"):
        for index in range(300):
            (folder / f"extra{index}").touch()
    merging = userbench.start("merge part1 part2")
    wait_until(lambda: userbench.summaries() or merging.poll() is not None)
    merging.send_signal(signal.SIGTERM)
    merging.wait()
    userbench("merge part1 part2")
    for summary in userbench.summaries():
        assert len(list((summary.parent / load(summary)["folder"]).glob("*/extra*"))) == 2400


def test_a_report_that_cannot_be_written_leaves_the_old_site_whole(userbench):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    def site():
        files = (file for file in (userbench.folder / "report").rglob("*") if file.is_file())
        return {file: file.read_bytes() for file in files}

    write_nights(userbench, [5, 5])
    userbench("report tree")
    before = site()
    write_nights(userbench, [6, 6, 6])
    assert "too large" in userbench("report tree", status=2, preexec_fn=fill_the_disk).stderr
    assert site() == before
    userbench("report tree")
    assert len(site()) == len(before) + 1


def test_resuming_writes_a_trace_that_could_not_be_written(userbench):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))

    command = f"run cpu -m tiny.yaml {QUICK} --profile-iters 0-199"
    assert "trace.json" in userbench(command, status=3, preexec_fn=small_files).stdout
    userbench("run cpu --resume latest")
    assert userbench.statuses() == ["ok"]
    json.loads((userbench.case_folder("tiny-eval") / "trace/trace.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["libtorch", "python"])
def test_an_experiment_leaves_no_file_of_openmp(userbench, engine):
    script = 'mount -t tmpfs shm /dev/shm && touch /dev/shm/mine && "$@" >&2; ls /dev/shm'
    flags = f"-m tiny.yaml --threads 2 --treatment='--threads 1' --budget 2 --engine {engine}"
    done = userbench(f"ab {flags}", prefix=with_own_mounts(script))
    assert "tiny-eval_latency" in done.stderr
    assert done.stdout.split() == ["mine"]


@pytest.mark.slow
def test_a_loaders_workers_leave_no_files(userbench, tmp_path_factory):
    userbench.write("net.py", LOADED)
    scratch = tmp_path_factory.mktemp("t")
    script = f'mount -t tmpfs shm /dev/shm && TMPDIR={scratch} "$@" >&2; ls /dev/shm {scratch}'
    done = userbench("ab -m net.py:make --budget 2", prefix=with_own_mounts(script))
    assert "net.make-eval_latency" in done.stderr
    assert "pymp" not in done.stdout and "KMP" not in done.stdout


@pytest.mark.slow
def test_an_export_onto_a_full_disk_names_that(userbench):
    userbench.write(
        "net.py",
        "import torch\ndef make():\n    return torch.nn.Linear(4, 1 << 18), torch.ones(1, 4)\n",
    )
    script = (
        'mkdir small && mount -t tmpfs -o size=1m none small && USERBENCH_CACHE=$PWD/small "$@"'
    )
    command = f"run cpu -m net.py:make --backend torchscript {QUICK}"
    done = userbench(command, status=3, prefix=with_own_mounts(script))
    assert "No space left on device; free some" in done.stdout
