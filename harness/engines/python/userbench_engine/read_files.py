"""Records which of the user's files a model reads, as they are part of what its case is."""

import collections
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch

from userbench_engine.user_files import imported_files, is_users_own, source_files

# More files of one kind than this are a data set, which would cost too much to hash.
MOST_OF_A_KIND = 16
MOST_CONFIGS_OF_A_KIND = 256
CONFIG_KINDS = {".py", ".yaml", ".yml", ".json", ".toml", ".cfg", ".ini", ".gin", ".so", ".h"}
CONFIG_KINDS |= {".c", ".cc", ".cpp", ".cu"}
SYSTEM_FOLDERS = ["/proc", "/sys", "/dev", "/etc", "/run", "/var/lib", "/var/cache", "/bin", "/lib"]
SYSTEM_FOLDERS += [
    f"/usr/{local}{name}"
    for local in ("", "local/")
    for name in ("bin", "lib", "lib64", "share", "include", "cuda")
]


def noted(function: Callable[..., Any], place: int, note: Callable[[Any], None]) -> Any:
    """Wraps a function of PyTorch that opens its file in C++, where no audit hook sees it."""

    @functools.wraps(function)
    def noting(*arguments: Any, **keywords: Any) -> Any:
        note(
            arguments[place]
            if len(arguments) > place
            else keywords.get("f", keywords.get("filename"))
        )
        return function(*arguments, **keywords)

    return noting


def absolute(file: Any) -> str | None:
    """Returns None for a descriptor or a buffer."""
    is_path = isinstance(file, str | bytes | os.PathLike)
    return os.path.normpath(Path(os.fsdecode(file)).absolute()) if is_path else None


def mapped_files() -> set[str]:
    lines = Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines()
    return {line[line.index(" /") + 1 :] for line in lines if " /" in line}


class ReadFiles:
    """It sees what is read up to the end of the first step, and what is written at any time."""

    def __init__(self, named: Iterable[str]) -> None:
        """userbench itself hashes the `named` files."""
        self.folder = Path.cwd()
        self.opened: dict[str, set[str]] = collections.defaultdict(set)
        self.named = set(named)
        self.written: set[str] = set()
        self.mapped_before = mapped_files()
        self.reported: set[str] = set()
        self.is_reading = True
        self.is_outdated = False
        hidden = [x for x in Path(os.getenv("HOME", "/")).glob(".*") if x.is_dir()]
        foreign = [*map(Path, [*SYSTEM_FOLDERS, sys.prefix, sys.base_prefix]), *hidden]
        self.own = [self.folder, Path(os.getenv("USERBENCH_CHECKOUT", self.folder))]
        self.foreign = [f"{x}/" for x in foreign if not self.folder.is_relative_to(x)]
        sys.addaudithook(self.audit)
        torch.save = noted(torch.save, 1, self.note_written)
        torch.jit.load = noted(torch.jit.load, 0, self.note_read)
        # safetensors maps its files through this.
        mapping = noted(torch.UntypedStorage.from_file, 0, self.note_read)
        torch.UntypedStorage.from_file = staticmethod(mapping)  # type: ignore[method-assign]

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.note_written(arguments[0])
            elif self.is_reading:
                self.note_read(arguments[0])
        elif event == "os.rename":
            self.note_written(arguments[1])
        elif event == "ctypes.dlopen" and "/" in str(arguments[0]):
            self.note_read(arguments[0])

    def note_read(self, file: Any) -> None:
        with contextlib.suppress(OSError):  # the current folder may have gone
            if (path := absolute(file)) and not is_in_packages(path) and self.may_be_input(path):
                same_kind = self.opened[Path(path).suffix.lower()]
                if len(same_kind) <= MOST_CONFIGS_OF_A_KIND:
                    same_kind.add(path)

    def note_written(self, file: Any) -> None:
        with contextlib.suppress(OSError):
            if (path := absolute(file)) and (self.is_reading or path in self.reported):
                self.written.add(path)
                self.is_outdated = self.is_outdated or path in self.reported

    def may_be_input(self, path: str) -> bool:
        built = os.getenv("TORCH_EXTENSIONS_DIR") or "/torch_extensions/"
        compiled = os.getenv("TORCHINDUCTOR_CACHE_DIR") or "/torchinductor_"
        if path.endswith(".pyc") or built in path or compiled in path:
            return False
        # A model of the Hub has its config in a hidden folder.
        return not path.startswith(tuple(self.foreign)) or path.endswith("/config.json")

    def report(self, package: str | None) -> list[str]:
        """Returns the files by now. Those of `package` count even if it is installed."""
        if self.is_reading:
            for file in mapped_files() - self.mapped_before:
                if any(map(Path(file).is_relative_to, self.own)):
                    self.note_read(file)
            for kind, files in self.opened.items():
                if len(files) <= (
                    MOST_CONFIGS_OF_A_KIND if kind in CONFIG_KINDS else MOST_OF_A_KIND
                ):
                    self.reported |= set(filter(is_users_own, files))
                else:
                    self.reported -= files
            self.reported |= set(source_files(package))
        self.is_outdated = False
        inputs = self.reported - self.written - self.named
        return sorted(file for file in inputs if str(Path(file).parent) not in self.named)


def is_in_packages(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def installed_packages() -> list[str]:
    """Returns the folder, or the only file, of each package that is imported from site-packages."""
    files = (file for name, file in imported_files().items() if "." not in name)
    return [file.removesuffix("/__init__.py") for file in filter(is_in_packages, files)]
