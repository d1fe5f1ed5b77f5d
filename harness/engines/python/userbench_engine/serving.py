"""Reads requests and writes replies, a line of JSON each."""

import atexit
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable

from userbench_engine import NO_REPLY, Message
from userbench_engine.cpus import is_bound_by_us, waking_on_first_cpu
from userbench_engine.errors import Unsupported, explain
from userbench_engine.garbage import postpone_full_collections

REQUESTS, REPLIES = 3, 4


class Server:
    def __init__(self) -> None:
        self.explain = explain
        self.answer = self.answer_first
        self.sources: Callable[[], list[str]] = list

    def answer_first(self, request: Message) -> Message:
        # PyTorch is imported only now, so that a failure to do so is a reply like any other.
        from userbench_engine.session import Session

        session = Session()
        self.answer, self.explain, self.sources = session.answer, session.explain, session.sources
        return session.answer(request)

    def reply_to(self, request: Message) -> Message:
        try:
            return self.answer(request)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            reply = {"error": self.explain(error), "unsupported": isinstance(error, Unsupported)}
            # No report may replace what a model has read, even one that failed.
            return reply | {"sources": self.sources()}


def serve() -> None:
    answer_requests()
    # Python would wait for a thread that the model has left running.
    if any(not thread.daemon for thread in threading.enumerate()[1:]):
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(0)


def answer_requests() -> None:
    postpone_full_collections()
    server = Server()
    for descriptor in (REQUESTS, REPLIES):
        os.set_inheritable(descriptor, False)
    with (
        os.fdopen(REQUESTS, encoding="utf-8") as requests,
        os.fdopen(REPLIES, "w", buffering=1, encoding="utf-8", errors="replace") as replies,
    ):
        line = requests.readline()
        while line:
            request = json.loads(line)
            if request["op"] == "quit":
                return
            reply = server.reply_to(request)
            sys.stdout.flush()
            with waking_on_first_cpu(request["op"] == "step" and is_bound_by_us()):
                if reply is not NO_REPLY:
                    replies.write(json.dumps(reply, ensure_ascii=False) + "\n")
                line = requests.readline()
