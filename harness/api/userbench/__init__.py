"""Measures, compares and explains PyTorch models from a notebook or a test.

A model is a live object, anything that a `make` function may return, or a text for `--model`.
Each keyword is a flag of the command of the same name: `batch_size=8` gives `--batch-size 8`.
"""

import shlex
from typing import Any

from userbench.calling import Error, Result, call, flags_of
from userbench.live_models import ModelFolder

__all__ = ["Error", "Result", "ab", "explain", "race", "run"]


def run(model: Any, inputs: Any = None, **flags: Any) -> Result:
    """Times the model, as `userbench run cpu` does."""
    folder = ModelFolder()
    named = folder.flag_for(model, inputs)
    return call(["run", "cpu", named, *flags_of(folder.placement | flags)], folder)


def ab(control: Any, treatment: Any, **flags: Any) -> Result:
    """Says whether the treatment is slower. A side with inputs is a pair: `(model, inputs)`."""
    folder = ModelFolder()
    sides = {"control": control, "treatment": treatment}
    own = [f"--{side}={shlex.quote(folder.flag_for(model))}" for side, model in sides.items()]
    return call(["ab", *own, *flags_of(flags)], folder)


def race(model: Any, inputs: Any = None, **flags: Any) -> Result:
    """Ranks the runtimes and precisions that can run the model."""
    folder = ModelFolder()
    named = folder.flag_for(model, inputs)
    return call(["race", named, *flags_of(folder.placement | flags)], folder)


def explain(model: Any, inputs: Any = None, *, try_fixes: bool = False, **flags: Any) -> Result:
    """Profiles the model and says what to fix. With `try_fixes` it measures each fix too."""
    folder = ModelFolder()
    words = ["explain", folder.flag_for(model, inputs), *flags_of(flags | {"try": try_fixes})]
    return call(words, folder)
