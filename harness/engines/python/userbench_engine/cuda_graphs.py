"""--backend cudagraph, which launches all the kernels of a call at once."""

from collections.abc import Callable
from typing import Any

import torch

from userbench_engine.errors import Unsupported, first_sentence
from userbench_engine.trees import map_tensors, tensors_in

# Libraries choose their kernels and make their workspaces in the first calls.
CALLS_BEFORE_CAPTURE = 3


class Graphed:
    """Its first call is captured. Each call copies its inputs in, and replays that."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.graph: torch.cuda.CUDAGraph | None = None
        self.inputs: list[torch.Tensor] = []
        self.output: Any = None

    def capture(self, arguments: Any) -> torch.cuda.CUDAGraph:
        positional, keywords = own = map_tensors(arguments, torch.clone)
        self.inputs = list(tensors_in(own))
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(CALLS_BEFORE_CAPTURE):
                self.function(*positional, **keywords)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph):
                self.output = self.function(*positional, **keywords)
        except torch.cuda.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise Unsupported(
                f"a CUDA graph cannot hold it ({first_sentence(error)}); try --backend compile"
            ) from error
        return graph

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        self.graph = self.graph or self.capture((positional, keywords))
        for own, given in zip(self.inputs, tensors_in((positional, keywords)), strict=True):
            if own.shape != given.shape:
                raise Unsupported("a CUDA graph takes inputs of one shape; try --backend compile")
            own.copy_(given)
        self.graph.replay()
        return self.output
