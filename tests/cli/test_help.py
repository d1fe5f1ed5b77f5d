"""The man page and shell completion, which both come from the program's own options."""

import re
import subprocess

import pytest
from repositories import Repository
from support import BIN, ROOT, program


def test_the_man_page_is_clean_roff_and_has_every_flag(userbench):
    command = [program("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"]
    done = subprocess.run(command, input=userbench("--man").stdout, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for words in ("run cpu", "trace merge", "tune", "compare", "history", "timeit"):
        part = done.stdout.partition(f"\n   {words} ")[2]
        flags = set(
            re.findall(r"^ {2,10}(?:-., +)?(--[\w-]+)", userbench(f"{words} --help").stdout, re.M)
        )
        assert len(flags) > 1
        assert flags - {"--help"} <= set(re.findall(r"--[\w-]+", re.split(r"\n   \S", part)[0]))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("t", ["tune", "trace", "timeit"]),
        ("u", []),
        ("run c", ["command", "cpu", "cuda"]),
        ("trace f", ["flame"]),
        ("run cpu --profile-s", ["--profile-schedule", "--profile-shapes", "--profile-stack"]),
        ("tune -b 1 --mo", ["--model"]),
        ("tune -m resnet1", ["resnet152", "resnet18"]),
        ("show x", []),
    ],
)
def test_completion(line, expected):
    script = f"""
        source {ROOT}/packaging/completion.bash
        COMP_WORDS=({BIN}/userbench {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _userbench; echo "${{COMPREPLY[@]}}"
    """
    offered = subprocess.check_output(["bash", "-c", script], text=True).split()
    assert sorted(offered) == sorted(expected)


@pytest.mark.parametrize("command", ["run cpu", "run serve", "run generate", "ab", "race", "tune"])
def test_the_short_help_has_the_main_flags_and_examples_that_work(userbench, command):
    short, whole = (userbench(f"{command} {flag}").stdout for flag in ("-h", "--help"))
    flags = re.compile(r"^ {2,10}(?:-., *)?(--[a-z-]+)", re.M)
    assert 9 <= len(flags.findall(short)) <= 13 < len(flags.findall(whole))
    userbench.write("net.py", "make = None\n")
    Repository(userbench).commit()
    _, second = examples = re.findall(r"^  userbench (.*)", short, re.M)
    assert second.startswith(command)
    for example in examples:
        userbench(f"{example} --dryrun")
