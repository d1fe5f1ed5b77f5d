"""Answers a stream of requests as a server would. It mirrors harness/protocol/traffic.cpp."""

import collections
import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from userbench_engine import Message
from userbench_engine.errors import UsageError, explain

# This answers a number of requests of one shape, as a batch.
BatchHandler = Callable[[int, int], object]
# In a virtual machine a sleep can end milliseconds late, so the last stretch is spun.
SPUN_MS = 20
# In a closed loop, an answer of another instance may add a request at any time.
POLL_MS = 0.02


@dataclass
class Batch:
    shape: int
    due_ms: list[float]
    start_ms: float
    late_ms: float


class RequestQueue:
    def __init__(self, request: Message) -> None:
        self.request = request
        self.shapes = itertools.cycle(request["shapes"])
        self.waiting: list[collections.deque[float]] = [
            collections.deque() for _ in range(len(request["definitions"]) + 1)
        ]
        # Only one instance gathers a batch at a time. The other lock guards all that they share.
        self.turn, self.state = threading.Lock(), threading.Lock()
        self.origin = self.first_long_wait_ms = 0.0
        self.sent = self.running = 0
        self.gave_up = False
        self.done: list[tuple[Batch, float, str | None]] = []
        for due_ms in request["due_ms"] + [0.0] * request["clients"]:
            self.send(due_ms)

    def start(self) -> None:
        self.origin = time.perf_counter()

    def now_ms(self) -> float:
        return (time.perf_counter() - self.origin) * 1e3

    def wait_until(self, ms: float) -> None:
        if (left_ms := ms - self.now_ms()) > SPUN_MS:
            time.sleep((left_ms - SPUN_MS) / 1e3)
        while self.now_ms() < ms:
            if self.running:
                time.sleep(0)  # the other instances need the interpreter's lock

    def send(self, due_ms: float) -> None:
        self.waiting[next(self.shapes)].append(due_ms)
        self.sent += 1

    def ready_time(self, queue: collections.deque[float]) -> float:
        if not queue:
            return math.inf
        full = self.request["max_batch"]
        end_ms = self.request["due_ms"][-1] if self.request["due_ms"] else math.inf
        full_ms = queue[full - 1] if len(queue) >= full else end_ms
        return float(min(queue[0] + self.request["max_wait_ms"], full_ms))

    def is_overloaded(self, wait_ms: float) -> bool:
        if wait_ms < self.request["backlog_ms"]:
            self.first_long_wait_ms = 0
        elif self.first_long_wait_ms == 0:
            self.first_long_wait_ms = wait_ms
        return not self.request["clients"] and wait_ms > 2 * self.first_long_wait_ms > 0

    def gather(self, shape: int, now: float, late_ms: float) -> Batch | None:
        queue, due_ms = self.waiting[shape], list[float]()
        is_too_late = now > (self.request.get("latest_start_ms") or math.inf)
        self.gave_up = self.is_overloaded(now - queue[0]) or is_too_late
        if self.gave_up:
            return None
        while queue and queue[0] <= now and len(due_ms) < self.request["max_batch"]:
            due_ms.append(queue.popleft())
        self.running += 1
        return Batch(shape, due_ms, now, late_ms)

    def take(self) -> Batch | None:
        free_ms = self.now_ms()
        with self.turn:
            while True:
                with self.state:
                    oldest = [queue[0] if queue else math.inf for queue in self.waiting]
                    shape = oldest.index(min(oldest))
                    may_grow = self.request["clients"] and self.running
                    if self.gave_up or not (self.waiting[shape] or may_grow):
                        return None
                    ready_ms, now = self.ready_time(self.waiting[shape]), self.now_ms()
                    if now >= ready_ms:
                        return self.gather(shape, now, now - max(ready_ms, free_ms))
                self.wait_until(min(ready_ms, now + POLL_MS) if may_grow else ready_ms)

    def finish(self, batch: Batch, error: str | None) -> None:
        end_ms, request = self.now_ms(), self.request
        with self.state:
            self.running -= 1
            self.done.append((batch, end_ms, error))
            for _ in batch.due_ms:
                goes_on = end_ms < request["duration_ms"] or self.sent < request["fewest"]
                if goes_on and self.sent < request["most"]:
                    self.send(end_ms)

    def report(self) -> Message:
        each = [(due, *done) for done in self.done for due in done[0].due_ms]
        errors = [error for *_, error in self.done if error is not None]
        return {
            "due_ms": [due for due, *_ in each],
            "start_ms": [batch.start_ms for _, batch, _, _ in each],
            "end_ms": [end_ms for _, _, end_ms, _ in each],
            "late_ms": [batch.late_ms for _, batch, _, _ in each],
            "batches": len(self.done),
            "failed": [index for index, (*_, error) in enumerate(each) if error is not None],
            "first_error": errors[0] if errors else "",
            "gave_up": self.gave_up,
        }


def play_traffic(
    request: Message,
    handle: BatchHandler,
    make_mode: Callable[[], contextlib.AbstractContextManager[object]],
) -> Message:
    """Each instance is a thread, and runs in a mode of its own, as PyTorch's modes are local."""
    queue = RequestQueue(request)
    ready = threading.Barrier(request["instances"], queue.start)

    def run(is_new_thread: bool) -> None:
        with make_mode(), contextlib.suppress(threading.BrokenBarrierError):
            if is_new_thread:  # it starts its own compute threads in its first call
                with contextlib.suppress(Exception):
                    handle(0, 1)
            ready.wait()
            while batch := queue.take():
                try:
                    handle(batch.shape, len(batch.due_ms))
                    queue.finish(batch, None)
                except (Exception, SystemExit) as error:
                    queue.finish(batch, explain(error))

    others = [threading.Thread(target=run, args=[True]) for _ in range(request["instances"] - 1)]
    try:
        for thread in others:
            thread.start()
    except RuntimeError as error:
        ready.abort()
        count = request["instances"]
        raise UsageError(f"cannot start {count} threads: {error}; lower --instances") from error
    run(False)
    for thread in others:
        thread.join()
    return queue.report()
