"""Hands a live model to a worker, as a Python file that loads a copy of it."""

import os
import pickle
import re
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LOADER = """\
import pathlib
import sys

import torch

sys.path[:0] = [folder for folder in {folders!r} if folder not in sys.path]


def {name}():
    return torch.load(pathlib.Path(__file__).with_name("model.pt"), weights_only=False)
"""


def name_of(made: Any) -> str:
    model = made[0] if isinstance(made, tuple | list) and made else made
    model = model.get("model") or model.get("step") if isinstance(model, Mapping) else model
    name = getattr(model, "__name__", type(model).__name__)
    return name if name.isidentifier() and name not in ("pathlib", "sys", "torch") else "model"


class ModelFolder:
    """Its files last as long as it does, so a result's commands work while that is held."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="userbench-")
        # This is the flag `device` for a live model that is on a GPU.
        self.placement: dict[str, str] = {}

    def flag_for(self, model: Any, inputs: Any = None) -> str:
        if not isinstance(model, str | os.PathLike):
            return f"--model={self.save(model if inputs is None else (model, inputs))}"
        if inputs is not None:
            raise TypeError("a model that is named takes no live inputs; write input='1x3x224x224'")
        return f"--model={os.fspath(model)}"

    def save(self, made: Any) -> str:
        import cloudpickle
        import torch

        own = Path(tempfile.mkdtemp(dir=self.folder.name))
        try:
            # Unlike pickle, this saves the code of a class that a notebook or a script defines.
            torch.save(made, own / "model.pt", pickle_module=cloudpickle)
        except (pickle.PickleError, TypeError, RuntimeError) as error:
            raise TypeError(
                f"the model cannot be copied to another process ({error}); make it in a function "
                "of a file, and name that, as in 'net.py:make'"
            ) from error
        with zipfile.ZipFile(own / "model.pt") as saved:
            place = re.search(rb"cuda:\d+", saved.read("model/data.pkl"))
        if place and torch.cuda.is_initialized():
            self.placement = {"device": place[0].decode()}
        folders = [str(Path(folder).absolute()) for folder in sys.path]
        source = LOADER.format(folders=folders, name=name_of(made))
        (own / "live.py").write_text(source, encoding="utf-8")
        return f"{own / 'live.py'}:{name_of(made)}"
