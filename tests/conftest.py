import os
import signal
import tempfile
from pathlib import Path

import pytest
from repositories import Repository
from support import CACHE, Userbench, unavailable

# The tests keep these of the user's variables. Any other could change what a program does.
KEPT_VARIABLES = ("PATH", "CI", "TMPDIR", "TERM", "COLUMNS", "NO_COLOR", "PYTHONNOUSERSITE")
KEPT_VARIABLES += (
    "USERBENCH_BUILD",
    "USERBENCH_PREFIX",
    "USERBENCH_TOOLS",
    "USERBENCH_OLDER_PYTHON",
    "USERBENCH_ONNX_PYTHON",
)
# These caches take a minute to fill and are keyed by content, so runs of the tests share them.
WARM_CACHES = CACHE / "tests"


def pytest_addoption(parser):
    parser.addoption("--sanitized", metavar="BUILD", help="also run this build's C++ tests")


def pytest_configure(config):
    """Replaces the user's variables and home folder, before any test imports PyTorch."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith("PYTEST_"):
            del os.environ[name]
    # A script's background job ignores SIGINT, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    home = tempfile.TemporaryDirectory(prefix="home", ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    (WARM_CACHES / "timeit").mkdir(parents=True, exist_ok=True)
    os.environ.update(
        HOME=home.name,
        LANG="C.UTF-8",
        USERBENCH_CACHE=str(new_cache(Path(home.name))),
        TORCHINDUCTOR_CACHE_DIR=str(WARM_CACHES / "inductor"),
        GIT_CONFIG_NOSYSTEM="1",
        GIT_CEILING_DIRECTORIES=tempfile.gettempdir(),
        HF_HUB_OFFLINE="1",
        # An idle OpenMP thread would otherwise spin on a core that another test needs.
        KMP_BLOCKTIME="0",
        # Huge pages spare a process that loads PyTorch up to a quarter of its CPU time.
        GLIBC_TUNABLES="glibc.malloc.hugetlb=1",
    )


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("early") is None)


def new_cache(folder):
    (folder / "timeit").symlink_to(WARM_CACHES / "timeit")
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Each test has a cache folder of its own, so none sees the peaks that `doctor` has saved."""
    folder = new_cache(tmp_path_factory.mktemp("cache"))
    monkeypatch.setenv("USERBENCH_CACHE", str(folder))
    return folder


@pytest.fixture
def installed_environments(monkeypatch):
    """Lets the scripts find their toolchain in the real cache, and not install it again."""
    monkeypatch.setenv("USERBENCH_CACHE", str(CACHE))


@pytest.fixture
def usual_heap(monkeypatch):
    """Leaves malloc as users have it, for tests of page faults, resident memory and counts."""
    monkeypatch.delenv("GLIBC_TUNABLES")


@pytest.fixture
def userbench(tmp_path):
    product = Userbench(tmp_path)
    yield product
    product.stop_started()


@pytest.fixture
def repository(userbench):
    return Repository(userbench)


@pytest.fixture
def two_cores(monkeypatch):
    """A list of two usable CPUs, which userbench takes for separate cores."""
    usable = sorted(os.sched_getaffinity(0))
    if len(usable) < 2:
        unavailable("this machine has one CPU")
    by_core = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text(): cpu
        for cpu in reversed(usable)
    }
    cpus = sorted(by_core.values())
    if len(cpus) < 2:
        # Small cloud machines have two threads of one core. hwloc can call each thread a core.
        cpus = usable
        monkeypatch.setenv("HWLOC_SYNTHETIC", f"[numa] core:{usable[-1] + 1} pu:1")
        monkeypatch.setenv("HWLOC_THISSYSTEM", "1")
    return f"{cpus[0]},{cpus[1]}"


@pytest.fixture(scope="session")
def older_python():
    """An interpreter with an older PyTorch, which uses GNU OpenMP as pip's does."""
    return os.getenv("USERBENCH_OLDER_PYTHON") or unavailable("scripts/test installs it")


@pytest.fixture(scope="session")
def onnx_python():
    """An interpreter that has ONNX and ONNX Runtime beside PyTorch, which ours cannot have."""
    return os.getenv("USERBENCH_ONNX_PYTHON") or unavailable("scripts/test installs it")
