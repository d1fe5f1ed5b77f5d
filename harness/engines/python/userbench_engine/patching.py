"""Replaces a function of PyTorch's for a while."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch


@contextlib.contextmanager
def replaced(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    """A class that only inherited the function inherits it again afterwards."""
    own = vars(owner).get(name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


def overhearing(
    owner: Any, name: str, listen: Callable[..., None]
) -> contextlib.AbstractContextManager[None]:
    """Gives `listen` the positional arguments of each call that this thread makes."""
    function, thread = getattr(owner, name), threading.get_ident()

    def overheard(*arguments: Any, **keywords: Any) -> Any:
        if not torch.compiler.is_compiling() and threading.get_ident() == thread:
            listen(*arguments)
        return function(*arguments, **keywords)

    return replaced(owner, name, overheard)
