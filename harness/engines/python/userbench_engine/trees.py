"""Arguments and outputs are trees: tensors and other values, in any containers and objects."""

import copy
import ctypes
import enum
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

import torch

PLAIN_VALUES = (bool, int, float, str, type(None))


def children_of(value: Any) -> list[Any] | None:
    """Returns None for a leaf."""
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, torch.Tensor | ModuleType | enum.Enum) or callable(value):
        return None
    if slots := getattr(value, "__dataclass_fields__", None):
        return [getattr(value, name, None) for name in slots]
    return list(vars(value).values()) if hasattr(value, "__dict__") else None


def leaves_of(value: Any, above: tuple[int, ...] = ()) -> Iterator[Any]:
    children = children_of(value)
    if children is None:
        yield value
    elif id(value) not in above:
        for child in children:
            yield from leaves_of(child, (*above, id(value)))


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    return (leaf for leaf in leaves_of(value) if isinstance(leaf, torch.Tensor))


def is_array(leaf: Any) -> bool:
    """NumPy may not be installed, so this goes by the name."""
    return type(leaf).__name__ == "ndarray"


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    # deepcopy can rebuild every kind of container, and takes what its memo holds as already copied.
    leaves = {id(leaf): leaf for leaf in leaves_of(value)}
    return copy.deepcopy(value, {key: change(leaf) for key, leaf in leaves.items()})


def map_tensors(value: Any, change: Callable[[torch.Tensor], torch.Tensor]) -> Any:
    """Returns a copy of the tree with each tensor changed. Its other leaves are shared."""
    return map_leaves(value, lambda leaf: change(leaf) if isinstance(leaf, torch.Tensor) else leaf)


def clone_tree(value: Any) -> Any:
    def clone(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor):
            return leaf.detach().clone().requires_grad_(leaf.requires_grad)
        return leaf.copy("K") if is_array(leaf) else leaf

    return map_leaves(value, clone)


def plain_values(tensor: torch.Tensor) -> torch.Tensor:
    """Returns the values as a dense tensor of real numbers, whatever kind of tensor holds them."""
    tensor = tensor.detach()
    if tensor.is_nested:
        return torch.cat([plain_values(part).flatten() for part in tensor.unbind()])
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def raw_bytes(tensor: torch.Tensor) -> bytes:
    """Returns the values in row-major order. NumPy may not be installed."""
    dense = plain_values(tensor).cpu().contiguous()
    size = dense.numel() * dense.element_size()
    return bytes((ctypes.c_char * size).from_address(dense.data_ptr())) if size else b""


def is_same_leaf(first: Any, second: Any) -> bool:
    if is_array(first) and is_array(second):
        return bool(first.tobytes() == second.tobytes())
    if not isinstance(first, torch.Tensor) or not isinstance(second, torch.Tensor):
        return first is second or (isinstance(first, PLAIN_VALUES) and bool(first == second))
    # Bytes are compared, as a NaN does not equal itself.
    one, other = (plain_values(x).flatten().contiguous().view(torch.uint8) for x in (first, second))
    return torch.equal(one, other) and (first.is_nested or first.shape == second.shape)


def is_same_tree(first: Any, second: Any) -> bool:
    ours, theirs = list(leaves_of(first)), list(leaves_of(second))
    return len(ours) == len(theirs) and all(map(is_same_leaf, ours, theirs))


def storages_in(value: Any) -> dict[int, int]:
    """Returns the size of each dense tensor's storage, by its address."""
    dense = (x for x in tensors_in(value) if x.layout == torch.strided and not x.is_nested)
    storages = (tensor.untyped_storage() for tensor in dense)
    return {storage.data_ptr(): storage.nbytes() for storage in storages}


def bytes_held(value: Any) -> int:
    """Returns the memory of the tree's tensors. A storage that several share counts once."""
    return sum(storages_in(value).values())
