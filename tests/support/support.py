"""Runs the real programs in a temporary folder."""

import collections
import ctypes
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
from browsers import start_chromium, start_firefox

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ["USERBENCH_BUILD"]) / "bin"
PREFIX = Path(os.environ["USERBENCH_PREFIX"])
# The real cache folder, which holds the environments. Each test has another as its own.
CACHE = PREFIX.parent
QUICK = "--nwarmup 1 --niter 3"
ONE_STEP = "--nwarmup 0 --niter 1"
PR_SET_THP_DISABLE = 41

TINY_MODEL = """\
name: {name}
architecture: resnet
parameters: {{layers: [1], width: 4, classes: 5}}
inputs:
  - {{shape: [batch, {channels}, 16, 16]}}
batch_size: {{eval: 2, train: 3}}
"""


def unavailable(reason):
    """Skips for a user; CI must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        unavailable(f"the other tools' sample files are not at {path}")
    return path


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def with_own_mounts(script, *flags):
    """A prefix that gives its command to `script` as "$@". The flags are unshare's."""
    enter = [program("unshare"), "--map-root-user", "--mount", *flags]
    if subprocess.run([*enter, "true"]).returncode != 0:
        unavailable("this user may not make a namespace, in which to mount a small disk")
    return [*enter, "sh", "-c", script, "sh"]


def without_rival_warning(messages):
    """Another test may be measuring at the same time, and userbench rightly says so."""
    return [text for text in messages if "another userbench" not in text]


def steady_the_steps(path):
    """Sets each step of a saved run to its median, as a busy machine leaves `compare` in doubt."""
    summary = load(path)
    for process in (process for case in summary["cases"] for process in case["processes"]):
        steps = process["steps_ms"]
        process["steps_ms"] = [statistics.median(steps)] * len(steps)
    path.write_text(json.dumps(summary))


def forbid_huge_pages():
    """As a preexec_fn, this makes the program's page faults the same on every machine."""
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)


def compile_library(folder, source):
    """Compiles C++ against the public headers and LibTorch, and returns the shared library."""
    (folder / "code.cpp").write_text(source)
    # With this link no flag names the checkout, so ccache serves every clone.
    (folder / "include").symlink_to(ROOT / "harness/library/include")
    compiler = PREFIX / "bin/x86_64-conda-linux-gnu-g++"
    headers = [PREFIX / "include", PREFIX / "include/torch/csrc/api/include"]
    flags = ["-std=c++20", "-fPIC", "-Iinclude", *(f"-isystem{path}" for path in headers)]
    variables = os.environ | {"CCACHE_DIR": str(CACHE / "ccache")}
    for command in (
        [PREFIX / "bin/ccache", compiler, *flags, "-c", "code.cpp"],
        [compiler, "-shared", "code.o", "-o", "code.so", f"-L{PREFIX}/lib", "-ltorch_cpu", "-lc10"],
    ):
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return folder / "code.so"


def browser(name="chromium"):
    """Neither browser reaches for the network of its own accord."""
    if name == "firefox":
        return start_firefox(program("firefox-esr"), program("geckodriver"))
    return start_chromium(program("chromium"), program("chromedriver"))


def load(path):
    return json.loads(Path(path).read_text())


def calls(profile):
    """By name, over all the rows."""
    counts = collections.Counter()
    for row in profile["rows"]:
        counts[row["name"]] += row["calls"]
    return counts


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def process_state(pid):
    """The kernel's letter for it, or None once it has ended."""
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None
    return None if state in "ZX" else state


def children_of(pid):
    """The programs that it has started, and not the copies of itself that tend them."""
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            is_child = int(stat.read_text().rpartition(")")[2].split()[1]) == pid
            if is_child and not (stat.parent / "exe").samefile(f"/proc/{pid}/exe"):
                children.append(int(stat.parent.name))
        except OSError:
            continue
    return children


def processes_in(folder):
    """Those that are alive and have it as their current folder, whoever their parent is now."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.samefile(folder):
                found.append(int(link.parent.name))
        except OSError:
            continue
    return found


class Userbench:
    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.model("tiny")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def model(self, name, channels=3):
        """Any number of channels but three makes its first step throw."""
        return self.write(f"{name}.yaml", TINY_MODEL.format(name=name, channels=channels))

    def slower_model(self, file="deep.yaml", width=64):
        """A far slower "tiny". Its convolutions lead the profile even on a busy machine."""
        tiny = TINY_MODEL.format(name="tiny", channels=3)
        return self.write(file, tiny.replace("[1], width: 4", f"[40], width: {width}"))

    def scripted_worker(self, kind="scripted"):
        script = Path(__file__).with_name(f"{kind}_worker.py")
        path = self.write(kind, f'#!/bin/sh\nexec "{sys.executable}" -S "{script}"\n')
        path.chmod(0o755)
        return path

    def scripted_run(self, *models):
        """The arguments for a run that takes no time, in which a model does as it is named."""
        files = ",".join(self.model(name).name for name in models)
        return f"run cpu -m {files} {QUICK} --worker {self.scripted_worker()}"

    def __call__(self, arguments, status=0, prefix=(), **options):
        """Checks the exit status, unless `status` is None."""
        done = subprocess.run(
            [*prefix, BIN / "userbench", *shlex.split(arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
            **options,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def json(self, arguments, after="", **options):
        return json.loads(self(f"{arguments} --json - {after}", **options).stdout)

    def start(self, arguments, prefix=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [*prefix, BIN / "userbench", *shlex.split(arguments)]
        self.started.append(subprocess.Popen(command, cwd=self.folder, **options))
        return self.started[-1]

    def stop_started(self):
        for process in self.started:
            process.kill()
            process.wait()

    def summaries(self):
        return sorted(self.folder.glob("results/cpu/metrics-*.json"))

    def summary(self):
        return load(self.summaries()[-1])

    def statuses(self):
        return [case["status"] for case in self.summary()["cases"]] if self.summaries() else []

    def side_log(self, side):
        """The log of one side of the latest `ab`."""
        return max(self.folder.glob(f"results/ab/*/*/{side}.txt")).read_text()

    def printed_by(self, side, start):
        return {line for line in self.side_log(side).splitlines() if line.startswith(start)}

    def case_folder(self, case_id):
        return self.folder / "results/cpu" / self.summary()["folder"] / case_id
