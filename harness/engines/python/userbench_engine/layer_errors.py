"""Finds the layers whose lower precision moves a model's output the most."""

import copy
import time
from collections.abc import Callable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.job import Job
from userbench_engine.plain_layers import fold_computed_weights, make_plain_linear
from userbench_engine.precisions import DTYPES, QUANTIZABLE, cast_floats, quantized
from userbench_engine.trees import clone_tree, plain_values, tensors_in

# Each layer costs a forward pass, so a large model has only its likeliest layers measured.
LONGEST_SEARCH_S = 20
FEWEST_MEASURED = 5
# A mask fills outputs with a number such as -1e9, which says nothing of the others' scale.
SMALLEST_FILL = 1e4


def relative_error(expected: Any, actual: Any) -> float:
    """Returns the largest error in any tensor, as a share of that tensor's largest magnitude."""
    errors = [0.0]
    for pair in zip(tensors_in(expected), tensors_in(actual), strict=False):
        one, other = (plain_values(x).float().nan_to_num(0, 0, 0) for x in pair)
        if one.shape != other.shape:
            return 1.0
        if not torch.equal(one, other):
            sizes = torch.maximum(one.abs(), other.abs())
            scale = sizes[(one != other) | (sizes < SMALLEST_FILL)].max()
            errors.append(float((one - other).abs().max() / scale))
    return max(errors)


def can_lower(layer: torch.nn.Module, precision: str) -> bool:
    if precision in DTYPES:
        return bool(layer._parameters) and not layer._modules
    return make_plain_linear(layer) or type(layer) in QUANTIZABLE


def lowered(layer: torch.nn.Module, precision: str) -> Callable[..., Any]:
    """Returns what the layer computes in that precision, from and to float32."""
    if precision not in DTYPES:
        return quantized(copy.deepcopy(layer), set())[0].forward
    twin = copy.deepcopy(layer).to(DTYPES[precision])
    return lambda *inputs, **keywords: cast_floats(
        twin.forward(*cast_floats(inputs, DTYPES[precision]), **keywords), torch.float32
    )


def rank_layers(job: Job, precision: str) -> list[Message]:
    """Lowers one layer at a time, and returns each with the output's error, the worst first."""
    assert job.module is not None
    torch.backends.mha.set_fastpath_enabled(False)  # which would pass the layers by
    fold_computed_weights(job.module)
    layers = {path: x for path, x in job.module.named_modules() if can_lower(x, precision)}
    own_errors: dict[str, float] = {}

    def run(paths: list[str], replaces: bool) -> Any:
        def hook(path: str) -> Callable[..., Any]:
            def after(layer: Any, inputs: Any, keywords: Any, output: Any) -> Any:
                rough = lowered(layer, precision)(*inputs, **keywords)
                own_errors[path] = relative_error(output, rough)
                return rough if replaces else None

            return after

        hooks = [layers[x].register_forward_hook(hook(x), with_kwargs=True) for x in paths]
        job.arguments = clone_tree(first_arguments)
        torch.manual_seed(0)  # a model may draw random numbers
        job.forward()
        for each in hooks:
            each.remove()
        return job.output

    job.fetch()
    first_arguments = job.arguments
    expected = run(list(layers), replaces=False)
    likeliest = sorted(own_errors, key=own_errors.__getitem__, reverse=True)
    errors: dict[str, float] = {}
    deadline = time.monotonic() + LONGEST_SEARCH_S
    for path in likeliest:
        if len(errors) < FEWEST_MEASURED or time.monotonic() < deadline:
            errors[path] = relative_error(expected, run([path], replaces=True))
    ranked = sorted(likeliest, key=lambda path: errors.get(path, -1), reverse=True)
    return [{"module": path, "error": errors.get(path)} for path in ranked]
