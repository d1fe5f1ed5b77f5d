"""Finds which of the user's own functions has the time that a step spends outside its model."""

import contextlib
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import CodeType

from userbench_engine.user_files import is_users_own, short_path

SECONDS_BETWEEN_SAMPLES = 0.001


class FrameSampler:
    """Following every call would slow the very code that is in question, so this only looks."""

    def __init__(self) -> None:
        self.stacks: list[tuple[int, list[tuple[CodeType, int]]]] = []

    def look_until(self, is_over: threading.Event, thread: int) -> None:
        while not is_over.wait(SECONDS_BETWEEN_SAMPLES):
            frames = traceback.walk_stack(sys._current_frames()[thread])
            self.stacks.append((time.monotonic_ns(), [(x.f_code, line) for x, line in frames]))

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        is_over, interval = threading.Event(), sys.getswitchinterval()
        arguments = is_over, threading.get_ident()
        sampler = threading.Thread(target=self.look_until, args=arguments, daemon=True)
        sys.setswitchinterval(SECONDS_BETWEEN_SAMPLES / 2)  # or Python code would keep it waiting
        sampler.start()
        try:
            yield
        finally:
            is_over.set()
            sampler.join()
            sys.setswitchinterval(interval)

    def take_samples(self) -> list[tuple[int, str]]:
        """Returns the time of each sample, with its innermost frame that is the user's own."""
        samples = []
        for time_ns, stack in self.stacks:
            for code, line in stack:
                is_named = code.co_name == "<module>" or not code.co_name.startswith("<")
                if is_named and is_users_own(code.co_filename):
                    frame = f"{short_path(code.co_filename)}({line}): {code.co_name}"
                    samples.append((time_ns, frame))
                    break
        self.stacks.clear()
        return samples
