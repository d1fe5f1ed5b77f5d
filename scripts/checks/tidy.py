"""Usage: tidy.py BUILD CACHE. Runs clang-tidy on each source that has not passed as it is now."""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import ROOT, reachable_from


def translation_units(build: Path) -> list[dict[str, str]]:
    """The build's compile commands, with each unity file replaced by the sources in it."""
    units = []
    for unit in json.loads((build / "compile_commands.json").read_text()):
        files = [unit["file"]]
        if Path(unit["file"]).is_relative_to(build):
            files = re.findall(r'#include "(.+)"', Path(unit["file"]).read_text())
        for file in files:
            units.append(
                {**unit, "file": file, "command": unit["command"].replace(unit["file"], file)}
            )
    return units


def fingerprint(unit: dict[str, str], build: Path) -> str:
    """Of all that the verdict depends on. The environment files pin libraries and clang-tidy."""
    settings = [Path(__file__), *ROOT.glob("environment*.yml"), ROOT / ".clang-tidy"]
    settings += [
        folder / ".clang-tidy" for folder in Path(unit["file"]).parents if ROOT in folder.parents
    ]
    digest = hashlib.sha256(unit["command"].replace(str(build), "").replace(str(ROOT), "").encode())
    for path in sorted({*settings, *reachable_from(Path(unit["file"]))}):
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()


def check(unit: dict[str, str], database: Path, stamp: Path) -> bool:
    compiler = unit["command"].split()[0]
    sysroot = subprocess.check_output([compiler, "-print-sysroot"], text=True).strip()
    command = ["clang-tidy", "--quiet", f"-p={database}", f"--extra-arg=--sysroot={sysroot}"]
    done = subprocess.run([*command, unit["file"]], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, cache: Path) -> int:
    units = translation_units(build)
    database = build / "tidy"
    for folder in (database, cache):
        folder.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(units))

    stamped = [(unit, cache / fingerprint(unit, build)) for unit in units]
    stale = [(unit, stamp) for unit, stamp in stamped if not stamp.exists()]
    print(f"clang-tidy: {len(stale)} of {len(units)} files to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [pool.submit(check, unit, database, stamp) for unit, stamp in stale]
    return 0 if all(future.result() for future in checks) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
