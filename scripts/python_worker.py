#!/usr/bin/env python3
"""A userbench worker for Python models: userbench run cpu --worker scripts/python_worker.py -m NAME

NAME is `module:callable`, `file.py:callable`, or a torchvision, timm or transformers model.
It runs under the first python3 on PATH; --env PATH=... chooses another environment.
"""

import json
import os
import sys
import traceback

REQUESTS, REPLIES = 3, 4


def serve() -> None:
    from python_side.session import Session

    session = Session()
    for descriptor in (REQUESTS, REPLIES):
        os.set_inheritable(descriptor, False)
    with os.fdopen(REQUESTS) as requests, os.fdopen(REPLIES, "w", buffering=1) as replies:
        for line in requests:
            request = json.loads(line)
            if request["op"] == "quit":
                return
            try:
                reply = session.answer(request)
            except Exception as error:
                traceback.print_exc()
                reply = {
                    "error": f"{type(error).__name__}: {error}",
                    "unsupported": isinstance(error, NotImplementedError),
                }
            sys.stdout.flush()
            replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    if sys.argv[1:] != ["--serve"]:
        sys.exit(__doc__)
    serve()
