"""Runs the userbench program, and holds what it answered."""

import importlib.metadata
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REGRESSED = 1


@dataclass(frozen=True, repr=False)
class Result:
    """It prints as the command does, and `json` is the command's JSON."""

    json: dict[str, Any]
    text: str
    files: object

    @property
    def verdict(self) -> str:
        """A comparison is `regressed`, `improved`, `unchanged` or `inconclusive`."""
        if "verdict" not in self.json:
            raise AttributeError("only the result of ab has a verdict")
        return str(self.json["verdict"])

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_markdown_(self) -> str:
        """Only the printed text has a profile's tables."""
        if "findings" in self.json or any(x.get("profile") for x in self.json.get("cases", [])):
            return "".join(f"    {line}\n" for line in self.text.splitlines())
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(self.json, file)
            file.flush()
            return run_program(["export", file.name, "--format=markdown"]).stdout


class Error(Exception):
    """The command was refused or a case failed. `result` has all that was measured, if any."""

    def __init__(self, message: str, result: Result | None) -> None:
        super().__init__(message)
        self.result = result


def program() -> str:
    """Returns the one that pip installed with this package, or else the name for PATH."""
    for installed in importlib.metadata.distributions(name="userbench"):
        for file in installed.files or []:
            if file.parts[-2:] == ("bin", "userbench") and Path(file.locate()).is_file():
                return str(file.locate())
    return "userbench"


def flags_of(keywords: Mapping[str, Any]) -> list[str]:
    def text_of(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(text_of, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    flags: list[str] = []
    for key, value in keywords.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            flags += [f"{flag}={name}={text_of(own)}" for name, own in value.items()]
        elif value is not None:
            flags.append(f"{flag}={text_of(value)}")
    return flags


def run_program(words: list[str]) -> subprocess.CompletedProcess[str]:
    """Passes its progress on as it comes, as a notebook shows only what Python writes."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(
            [program(), *words], stdout=output, stderr=subprocess.PIPE, encoding="utf-8"
        ) as process,
    ):
        assert process.stderr is not None
        lines = []
        try:
            for line in process.stderr:
                lines.append(line)
                sys.stderr.write(line)
        except BaseException:
            process.send_signal(signal.SIGINT)  # on which it saves what it has
            process.communicate()
            raise
        status = process.wait()
        output.seek(0)
        return subprocess.CompletedProcess(words, status, output.read(), "".join(lines))


def call(words: list[str], files: object) -> Result:
    if not any(word.startswith("--python=") for word in words):
        words = [*words, f"--python={sys.executable}"]
    with tempfile.TemporaryDirectory() as folder:
        document = Path(folder, "result.json")
        done = run_program([*words, f"--json={document}"])
        result = None
        if document.exists():
            result = Result(json.loads(document.read_bytes()), done.stdout, files)
    if result is None or done.returncode not in (0, REGRESSED):
        raise Error((done.stdout or done.stderr).strip(), result)
    return result
