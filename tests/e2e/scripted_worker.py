"""A worker whose steps take the time STEP_MS says, and which misbehaves as its model is named."""

import json
import os
import subprocess
import time

replies = os.fdopen(4, "w", buffering=1)
model = None


def step(count):
    if model == "hangs":
        time.sleep(600)
    if model == "exits":
        print("my last words", flush=True)
        os._exit(0)
    if model == "miscounts":
        count += 1
    if model == "chatty":
        print('{"error": "this is only output"}\n' * 50_000, flush=True)
    if model == "parent":
        print(subprocess.Popen(["sleep", "600"], close_fds=False).pid, flush=True)
        os._exit(1)
    return {"steps_ms": [float(os.environ.get("STEP_MS", "10"))] * count}


for line in os.fdopen(3):
    request = json.loads(line)
    if request["op"] == "quit":
        break
    if request["op"] == "describe":
        reply = {"protocol": int(os.environ.get("PROTOCOL", "1")), "pid": os.getpid()}
    elif request["op"] == "load":
        model = request["settings"]["model"]
        reply = {"error": "not here", "unsupported": True} if model == "foreign" else {"load_ms": 1}
    else:
        reply = step(request["count"])
    replies.write("{oops\n" if model == "garbles" else json.dumps(reply) + "\n")
