"""Runs the Catch2 programs, so that they share pytest's workers and its clean environment."""

import subprocess

import pytest
from support import BIN

slow, early = pytest.mark.slow, pytest.mark.early
pytestmark = pytest.mark.usefixtures("usual_heap")

PLAIN = [
    "unit-tests",
    "timer-tests",
    "torch-tests",
    pytest.param("simulation-tests", marks=[slow, early]),
    pytest.param("torch-timer-tests", marks=[slow, early]),
]
SANITIZED = ["unit-tests", "timer-tests", "property-tests", "replay-tests"]


def pytest_generate_tests(metafunc):
    if "sanitized_program" in metafunc.fixturenames:
        build = metafunc.config.getoption("--sanitized")
        skip = pytest.mark.skipif(not build, reason="scripts/test runs these without arguments")
        programs = [pytest.param(f"{build}/bin/{name}", id=name, marks=skip) for name in SANITIZED]
        metafunc.parametrize("sanitized_program", programs)


def check(program, chosen, folder):
    done = subprocess.run([program, chosen], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", PLAIN)
def test_a_program_passes(tmp_path, name):
    check(BIN / name, "*", tmp_path)


@slow
@early
def test_a_program_passes_under_the_sanitizers(tmp_path, sanitized_program):
    # Valgrind cannot run a program that has ASan.
    check(sanitized_program, "~[valgrind]", tmp_path)
