"""A comparison gives no verdict on code that is not its revision's, or that changes under it."""

import shutil
import site
import subprocess
import venv

import pytest
import torch
from repositories import SCRIPTED, Repository
from support import PREFIX, program, wait_until

TWO_PAIRS = "--niter 1 --threads 1 --budget 0.1 --threshold 90000%"
MAKE = "\nimport torch\ndef make():\n    return torch.nn.Linear(2, 2), torch.ones(1, 2)\n"
CC = PREFIX / "bin/x86_64-conda-linux-gnu-gcc"


@pytest.mark.slow
@pytest.mark.parametrize("place", ["on PYTHONPATH", "in site-packages"])
def test_an_installed_copy_gets_no_verdict_until_it_is_cured(userbench, repository, cache, place):
    files = {"src/pkg/__init__.py": "", "src/pkg/net.py": "print('value 1')"}
    repository.commit(files=files | {"bench.py": "import pkg.net" + MAKE})
    venv.create(cache / "venv", symlinks=True)
    (packages,) = cache.glob("venv/lib/python*/site-packages")
    is_installed = place == "in site-packages"
    shutil.copytree(userbench.folder / "src/pkg", (packages if is_installed else cache) / "pkg")
    (packages / "own.pth").write_text(f"{site.getsitepackages()[0]}\n{cache}\n")
    userbench.write("src/pkg/net.py", "print('value 2')")
    command = f"ab -m bench.py:make --python {cache}/venv {TWO_PAIRS} --base main"
    assert "--env PYTHONPATH=src/" in userbench(command, status=3).stdout
    userbench(f"{command} --env PYTHONPATH=src/")
    assert (
        userbench.printed_by("control", "value"),
        userbench.printed_by("treatment", "value"),
    ) == (
        {"value 1"},
        {"value 2"},
    )


@pytest.mark.slow
def test_a_built_library_serves_both_sides_only_while_its_sources_agree(userbench, repository):
    net = "import ctypes\nprint('value', ctypes.CDLL('./kernel.so').value())" + MAKE
    files = {"kernel.c": "int value() { return 1; }", ".gitignore": "results/\n*.so\n"}
    repository.commit(files=files | {"net.py": net, "README.md": "old"})
    build = f"{CC} -shared -fPIC kernel.c -o kernel.so"
    subprocess.run(build.split(), cwd=userbench.folder, check=True)
    command = f"ab -m net.py:make {TWO_PAIRS} --base main"
    userbench.write("README.md", "new")
    assert userbench.json(command)["verdict"] == "unchanged"
    userbench.write("kernel.c", "int value() { return 2; }")
    assert (
        "kernel.c differs between the revisions; give --build"
        in userbench(command, status=3).stdout
    )
    assert "different code in kernel.so" in userbench(f"{command} --build '{build}'").stdout
    assert userbench.printed_by("treatment", "value") == {"value 2"}


@pytest.mark.slow
def test_a_tracked_file_read_by_its_whole_path_gets_no_verdict(userbench, repository):
    net = f"open('config.txt'), open('{userbench.folder}/other.txt')" + MAKE
    repository.commit(files={"net.py": net, "config.txt": 1, "other.txt": 1})
    userbench.write("config.txt", "2")
    command = f"ab -m net.py:make {TWO_PAIRS} --base main"
    assert "different code in config.txt" in userbench(command).stdout
    userbench.write("other.txt", "2")
    assert "other.txt by its whole path" in userbench(command, status=3).stdout


@pytest.mark.slow
def test_each_side_builds_its_own_extension(userbench, repository):
    program("ninja")
    net = (
        "import ctypes\nfrom torch.utils.cpp_extension import load\n"
        "print('value', ctypes.CDLL(load('op', ['op.cpp'], is_python_module=False)).value())"
    )
    source = 'extern "C" int value() {{ return {}; }}'
    repository.commit(files={"net.py": net + MAKE, "op.cpp": source.format(1)})
    userbench.write("op.cpp", source.format(2))
    flags = f"--env LIBRARY_PATH={PREFIX}/lib --env CXX={PREFIX}/bin/x86_64-conda-linux-gnu-g++"
    done = userbench(f"ab -m net.py:make {TWO_PAIRS} --base main {flags}")
    assert "different code in op.cpp" in done.stdout
    assert (
        userbench.printed_by("control", "value"),
        userbench.printed_by("treatment", "value"),
    ) == (
        {"value 1"},
        {"value 2"},
    )


def test_a_submodule_without_its_commit_is_refused_and_not_kept(
    userbench, repository, tmp_path_factory
):
    folder, userbench.folder = userbench.folder, tmp_path_factory.mktemp("inner")
    first, _ = Repository(userbench).commit_step_times([10, 20])
    inner, userbench.folder = userbench.folder, folder
    allowed = "-c", "protocol.file.allow=always"
    repository.git(*allowed, "submodule", "add", "-q", "--depth=1", f"file://{inner}", "inner")
    repository.git("add", "--all")
    repository.git("update-index", "--cacheinfo", f"160000,{first},inner")
    repository.git("commit", "-qm", "first")
    command = f"ab {SCRIPTED.replace('./worker', 'inner/worker')} --base main"
    advice = userbench(command, status=2).stderr.split("'")[1].split()
    repository.git(*allowed, *advice[1:])
    userbench.write("inner/notes", "")
    result = userbench.json(command, status=1)
    assert result["rows"][0]["ratio"] == pytest.approx(2) and "inner/notes" in result["notes"][-1]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["ab", "run cpu --repeats 50"])
def test_an_edit_stops_a_measurement_and_the_models_own_writes_do_not(userbench, command):
    net = """\
import os, time, torch
open("config.txt").read(), torch.load("state.pt")
def step():
    time.sleep(0.002)
    if calls.append(0) or len(calls) == 4:
        torch.save(torch.tensor(time.time_ns()), "state.pt")
        os.system("echo >>processes")
calls = []
def make():
    return step
"""
    userbench.write("net.py", net)
    userbench.write("config.txt", "1")
    processes = userbench.write("processes", "")
    torch.save(0, userbench.folder / "state.pt")
    limits = "--threshold 0 --budget 300" if command == "ab" else ""
    running = userbench.start(f"{command} -m net.py:make --threads 1 --niter 6 {limits}")
    wait_until(lambda: running.poll() is not None or len(processes.read_text()) > 4, seconds=200)
    userbench.write("config.txt", "2")
    assert "config.txt changed while it was being measured" in running.communicate()[0]
    assert running.returncode == 3


def test_a_bisection_starts_again_once_an_untracked_model_has_changed(userbench, repository):
    userbench.write(".gitignore", "results/\nworker\n")
    worker = userbench.folder / "worker"
    text = worker.read_text().replace('"$(dirname "$0")/step_ms"', "step_ms")
    worker.write_text(
        text.replace("\n", "\n[ -z $STOP ] || [ $(cat step_ms) != 11 ] || sleep 600\n", 1)
    )
    first, *_ = repository.commit_step_times([10, 11, 30])
    command = f"bisect {first} main {SCRIPTED}"
    running = userbench.start(command, prefix=["env", "STOP=1"])
    tree = userbench.folder / "results/bisect"
    wait_until(lambda: any('"ratio"' in file.read_text() for file in tree.glob("*.json")))
    running.terminate()
    running.wait()
    worker.write_text(text.replace("$(cat step_ms)", "10"))
    assert "as worker changed since" in userbench(command).stderr


@pytest.mark.parametrize(
    ("library", "edited", "status"),
    [
        ("../out/libops.so", "ops.c", 3),
        ("../out/libops.so", "setup.py", 3),
        ("../out/libother.so", "ops.c", 0),
        ("vendor/libother.so", "setup.py", 0),
    ],
)
def test_a_library_is_doubted_if_the_repository_may_build_it(userbench, library, edited, status):
    userbench.folder = userbench.folder / "project"
    userbench.folder.mkdir()
    Repository(userbench).commit(files={"step_ms": 10, "ops.c": "", "setup.py": ""})
    userbench.write(library, b"\x7fELF")
    userbench.write(edited, "edited")
    userbench(
        f"ab --worker ./worker -m mlp --niter 3 --plugin {library} --base main", status=status
    )
