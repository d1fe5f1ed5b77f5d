"""Python processes of a live comparison, which are copies of one that has done the imports."""

import signal
import subprocess
import sys

import pytest
from support import children_of, process_state, processes_in, wait_until

pytestmark = pytest.mark.slow

PAIRS = "--niter 3 --budget 60 --threshold 90000%"
NET = """\
import os, sys, time, torch
{}
print("seen", os.getpid(), "xmlrpc" in sys.modules, "wave" in sys.modules, torch.rand(1).item())
import xmlrpc

class Net(torch.nn.Module):
    def forward(self, x):
        time.sleep(0.05)  # so that no stall looks like a change, which would take other pairs
        return x.tanh()

def make():
    return Net(), torch.ones(1 << 18)
"""


def seen_by(userbench, side):
    (log,) = userbench.folder.glob(f"results/ab/*/*/{side}.txt")
    lines = (line.split()[1:] for line in log.read_text().splitlines() if line.startswith("seen"))
    return list(zip(*lines, strict=True))


def test_each_pair_is_new_and_shares_only_what_both_sides_import(userbench):
    userbench.write("plain.py", NET.format(""))
    userbench.write("more.py", NET.format("") + "import wave\n")
    sides = "--control='-m plain.py:make' --treatment='-m more.py:make'"
    result = userbench.json(f"ab {PAIRS} {sides}")
    for side in ("control", "treatment"):
        pids, had_shared, had_own, draws = seen_by(userbench, side)
        # One more pair ran first, on the ordinary heap.
        assert len(set(pids)) - 1 == len(result["rows"][0]["pairs"]) > 2
        assert (had_shared[0], set(had_shared[1:]), set(had_own)) == ("False", {"True"}, {"False"})
        assert len(set(draws)) == 1
    rows = {row["quantity"]: row for row in result["rows"]}
    assert list(rows) == ["latency", "sustained", "cmem", "allocated"]
    assert rows["allocated"]["control"] == 4 * (1 << 18) / 1e6


def test_nothing_is_imported_before_a_variable_that_the_model_sets(userbench):
    userbench.write("net.py", NET.format("os.environ.update({'setting'.upper(): '1'})"))
    userbench(f"ab -m net.py:make {PAIRS}")
    assert set(seen_by(userbench, "control")[1]) == {"False"}


@pytest.mark.parametrize("flags", ["--no-fork", "--treatment='--env SETTING=1'"])
def test_sides_that_cannot_share_a_process_start_anew(userbench, flags):
    userbench.write("net.py", NET.format(""))
    result = userbench.json(f"ab -m net.py:make {PAIRS} --budget 0.1 {flags}")
    assert set(seen_by(userbench, "control")[1]) == {"False"}
    assert not any("forked" in sentence for sentence in result.get("method", []))


def test_a_copys_crash_is_reported_with_its_signal(userbench):
    userbench.write("net.py", "import os\ndef make():\n    return os.abort\n")
    (row,) = userbench.json("ab -m net.py:make", status=3)["rows"]
    assert "died of SIGABRT" in row["note"]


def test_no_copy_outlives_a_killed_comparison(userbench):
    userbench.write("net.py", NET.format(""))
    supervisor = userbench.start("ab -m net.py:make --niter 1000000")
    wait_until(lambda: "T" in map(process_state, children_of(supervisor.pid)))
    supervisor.send_signal(signal.SIGKILL)
    supervisor.wait()
    wait_until(lambda: not processes_in(userbench.folder))


def forking_method(userbench, flags="", **options):
    userbench.write("net.py", NET.format(""))
    result = userbench.json(f"ab -m net.py:make {PAIRS} --budget 0.1 {flags}", **options)
    (sentence,) = (text for text in result["method"] if "ork" in text)
    return sentence


def test_a_sitecustomize_that_is_a_link_out_of_the_installation_is_not_the_users(userbench):
    """Debian and Ubuntu keep theirs in /etc."""
    venv = userbench.folder / "venv"
    options = ["--without-pip", "--system-site-packages"]
    subprocess.run([sys.executable, "-m", "venv", *options, venv], check=True)
    (packages,) = venv.glob("lib/python3.*/site-packages")
    # The engine knows a folder called site-packages by its name, and the standard library's is not.
    userbench.write(packages / "library.pth", f"{packages.parent}/dist-packages\n")
    link = packages.parent / "dist-packages/sitecustomize.py"
    link.parent.mkdir()
    link.symlink_to(userbench.write("etc/sitecustomize.py", "print('customised')\n"))
    assert "were forked" in forking_method(userbench, f"--python {venv}")
    assert "customised" in subprocess.check_output([venv / "bin/python", "-c", ""], text=True)


def test_it_says_why_forking_is_off(userbench):
    own = userbench.write("own/sitecustomize.py", "")
    assert str(own) in forking_method(userbench, f"--env PYTHONPATH={own.parent}")
    assert "variables" in forking_method(userbench, "--treatment='--env SETTING=1'")


def test_a_library_without_bytecode_gets_it_and_the_users_folder_does_not(userbench):
    library = userbench.write("site-packages/library.py", "")
    userbench.write("helper.py", "")
    userbench.write("net.py", NET.format("import library, helper"))
    userbench(f"run cpu -m net.py:make --niter 1 --env PYTHONPATH={library.parent}")
    cached = [file.name.partition(".")[0] for file in userbench.folder.rglob("*.pyc")]
    assert cached == ["library"]


def test_the_imports_that_a_file_starts_with_are_done_once(userbench):
    userbench.write("site-packages/library.py", "open('imports', 'a').write('.')\n")
    userbench.write("net.py", "import library\n" + NET.format(""))
    done = userbench(f"ab -m net.py:make {PAIRS} --budget 0.1 --env PYTHONPATH=site-packages")
    assert (userbench.folder / "imports").read_text() == "."
    assert "fork" not in done.stdout.replace(str(userbench.folder), "")


def test_a_library_gets_the_users_copy_of_a_module_that_is_also_installed(userbench):
    userbench.write("site-packages/library.py", "from project import WHOSE\n")
    userbench.write("site-packages/project.py", "WHOSE = 'installed'\n")
    userbench.write("project.py", "WHOSE = 'mine'\n")
    userbench.write("net.py", "import library\n" + NET.format("assert library.WHOSE == 'mine'"))
    flags = f"{PAIRS} --budget 0.1 --env PYTHONPATH={userbench.folder}/site-packages"
    assert userbench.json(f"ab -m net.py:make {flags}")["rows"][0]["ratio"] > 0
