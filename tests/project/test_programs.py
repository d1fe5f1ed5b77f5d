"""Runs the Catch2 programs, so that they share pytest's workers and its clean environment."""

import subprocess

import pytest
from support import BIN

slow, early = pytest.mark.slow, pytest.mark.early

# The simulations of error rates take a minute. The three filters of unit-tests cover all of it.
NO_SIMULATIONS = "~[#false_alarm_test]~[nights]"
PLAIN = [
    ("unit-tests", NO_SIMULATIONS),
    pytest.param("unit-tests", "[#false_alarm_test]", marks=[slow, early]),
    pytest.param("unit-tests", "[nights]~[#false_alarm_test]", marks=[slow, early]),
    ("timer-tests", "*"),
    ("torch-tests", "*"),
    pytest.param("torch-timer-tests", "*", marks=[slow, early]),
]
SANITIZED = ["unit-tests", "timer-tests", "property-tests", "replay-tests"]


def pytest_generate_tests(metafunc):
    if "sanitized_program" in metafunc.fixturenames:
        build = metafunc.config.getoption("--sanitized")
        skip = pytest.mark.skipif(not build, reason="scripts/test runs these without arguments")
        programs = [pytest.param(f"{build}/bin/{name}", id=name, marks=skip) for name in SANITIZED]
        metafunc.parametrize("sanitized_program", programs)


def check(program, chosen, folder):
    done = subprocess.run(
        [program, "--filenames-as-tags", chosen], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("name", "chosen"), PLAIN)
def test_a_program_passes(tmp_path, name, chosen):
    check(BIN / name, chosen, tmp_path)


@slow
@early
def test_a_program_passes_under_the_sanitizers(tmp_path, sanitized_program):
    # Valgrind cannot run a program that has ASan, and the simulations would be too slow.
    check(sanitized_program, f"~[valgrind]{NO_SIMULATIONS}", tmp_path)
