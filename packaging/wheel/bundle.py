"""Usage: bundle.py PROGRAM HOOK LIBRARIES LICENCES

Copies the libraries that the program takes from this conda environment, has it find them from its
own place, and copies the licences of those and of the libraries that are compiled in.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(sys.prefix).resolve()
COMPILED_IN = {
    "cli11",
    "indicators",
    "libboost-headers",
    "nlohmann_json",
    "rapidjson",
    "unordered_dense",
}
# pip installs the program in bin/, and the libraries in libexec/userbench/ beside that. The second
# folder is where a conda environment has the allocators.
PROGRAM_RPATH = "$ORIGIN/../libexec/userbench:$ORIGIN/../lib"


def libraries_of(program: Path) -> dict[str, Path]:
    """Returns each file by the name that the loader asks for."""
    listed = subprocess.check_output(["ldd", program], text=True, env={"PATH": "/usr/bin:/bin"})
    if "not found" in listed:
        sys.exit(f"{program} lacks a library:\n{listed}")
    files = {name: Path(x).resolve() for name, x in re.findall(r"(\S+) => (/.*) \(0x", listed)}
    return {name: file for name, file in files.items() if file.is_relative_to(PREFIX)}


def relocate(file: Path, rpath: str) -> None:
    subprocess.run([PREFIX / "bin/x86_64-conda-linux-gnu-strip", file], check=True)
    # Unlike a RUNPATH, this comes before a user's LD_LIBRARY_PATH, which may hold older libraries.
    subprocess.run(
        [PREFIX / "bin/patchelf", "--force-rpath", "--set-rpath", rpath, file], check=True
    )


def copy_licences(libraries: set[Path], folder: Path) -> None:
    files = {str(library.relative_to(PREFIX)) for library in libraries}
    for record in (json.loads(x.read_text()) for x in PREFIX.glob("conda-meta/*.json")):
        if record["name"] not in COMPILED_IN and files.isdisjoint(record["files"]):
            continue
        texts = [PREFIX / x for x in record["files"] if x.startswith("share/licenses/")]
        texts += filter(
            Path.is_file, Path(record["extracted_package_dir"]).glob("info/licenses/**/*")
        )
        if not texts:
            sys.exit(f"the licence of {record['name']} is gone; delete {PREFIX}, and build again")
        own = folder / record["name"]
        own.mkdir(parents=True, exist_ok=True)
        (own / "ABOUT").write_text("{name} {version}, under {license}\n".format_map(record))
        for text in texts:
            shutil.copy(text, own)


def bundle(program: Path, hook: Path, folder: Path, licences: Path) -> None:
    libraries = libraries_of(program)
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in libraries.items():
        relocate(Path(shutil.copy(file, folder / name)), "$ORIGIN")
    relocate(program, PROGRAM_RPATH)
    relocate(hook, "$ORIGIN")
    copy_licences(set(libraries.values()), licences)


if __name__ == "__main__":
    bundle(*map(Path, sys.argv[1:]))
