"""A worker whose step time and outputs follow its settings, as the file effects.json says.

There, "allocator=pool": {"gain": 2} halves the time of any case with that setting. An effect may
also have an output "error", may "crash" or "hang", may die after some "requests" for steps, or may
hold only "once", for the first process that has it.
"""

import json
import math
import os
import signal
from pathlib import Path

replies = os.fdopen(4, "w", buffering=1)
step_ms, output, requests_left = 100.0, 1.0, math.inf

for line in os.fdopen(3):
    request = json.loads(line)
    if request["op"] == "describe":
        allocator = os.environ.get("USERBENCH_ALLOCATOR", "system")
        reply = {"protocol": 1, "pid": os.getpid(), "environ": {"allocator": allocator}}
    elif request["op"] == "load":
        effects = json.loads(Path("effects.json").read_text())
        for key, value in request["settings"].items():
            effect = effects.get(f"{key}={value}", {})
            if effect.get("once") and Path("luck-is-spent").exists():
                continue
            if effect.get("once"):
                Path("luck-is-spent").touch()
            if effect.get("crash"):
                os._exit(9)
            if effect.get("hang"):
                signal.pause()
            requests_left = effect.get("requests", requests_left)
            step_ms /= effect.get("gain", 1)
            output += effect.get("error", 0)
        reply = {"load_ms": 1}
    elif request["op"] == "step":
        if (requests_left := requests_left - 1) < 0:
            os._exit(9)
        reply = {"steps_ms": [step_ms] * request["count"]}
    elif request["op"] == "outputs":
        reply = {"outputs": [{"shape": [1], "values": [output]}]}
    else:
        break
    replies.write(json.dumps(reply) + "\n")
