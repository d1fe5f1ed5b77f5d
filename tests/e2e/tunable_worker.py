"""A worker whose step time and outputs follow its settings, as the file effects.json says.

There, "allocator=pool": {"gain": 2} halves the time of any case with that setting. An effect may
also have an output "error", may "crash", or may hold only for the first process that has it.
"""

import json
import os
from pathlib import Path

replies = os.fdopen(4, "w", buffering=1)
step_ms, output = 100.0, 1.0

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
            step_ms /= effect.get("gain", 1)
            output += effect.get("error", 0)
        reply = {"load_ms": 1}
    elif request["op"] == "step":
        reply = {"steps_ms": [step_ms] * request["count"]}
    elif request["op"] == "outputs":
        reply = {"outputs": [{"shape": [1], "values": [output]}]}
    else:
        break
    replies.write(json.dumps(reply) + "\n")
