"""A worker whose steps take the time STEP_MS says, and which misbehaves as its model is named."""

import contextlib
import json
import os
import random
import subprocess
import time
from pathlib import Path

replies = os.fdopen(4, "w", buffering=1)
model = None
steps_run = []


def rival_state():
    """That of the one other worker that is alive."""
    stats = (Path(f"/proc/{path.name}/stat") for path in Path("pids").iterdir())
    (rival,) = (stat for stat in stats if stat.exists() and stat.parent.name != str(os.getpid()))
    return rival.read_text().rpartition(")")[2].split()[0]


def step(count):
    if "WATCH" in os.environ:
        print(os.getpid(), rival_state(), flush=True)
    if model == "hangs" and not Path("healed").exists():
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
    if model == "floods":
        for _ in range(300):
            os.write(1, b"x" * (1 << 20))
        print("\nmy last words", flush=True)
        os._exit(1)
    if model == "babbles":
        while True:
            os.write(4, b"x" * (1 << 20))
    if model == "breeds":
        subprocess.Popen(["sleep", "600"], start_new_session=True)
        subprocess.Popen(["sleep", "600"], env={"PATH": os.environ["PATH"]})
    if model == "hoards":
        with contextlib.suppress(OSError), Path("disk/hoard").open("ab", buffering=0) as hoard:
            while hoard.write(b"x" * 4096):
                pass
    if model == "blabs":
        for character in str(dict(os.environ)):
            os.write(2, character.encode())
        os._exit(1)
    if model == "exaggerates":
        return {"steps_ms": [1] * count, "peak_rss_bytes": 1e27}
    if model == "confesses":
        return {"error": str(dict(os.environ))}
    if model == "erratic" and "SWING" in os.environ:  # faster in one process, slower in the next
        with Path("processes").open("a") as tally:
            seen = Path("processes").read_text().split()
            tally.write("" if str(os.getpid()) in seen else f"{os.getpid()}\n")
        process = len({*seen, str(os.getpid())})
        if process > int(os.environ["SWING"]):  # and from then on it is clearly slower
            return {"steps_ms": [40] * count}
        return {"steps_ms": [5 if process % 2 else 20] * count}
    if model == "flaky":  # the processes that FAIL lists fail, counting from 1
        Path(f"flaky-{os.getpid()}").touch()
        if str(len(list(Path().glob("flaky-*")))) in os.environ["FAIL"]:
            return {"error": "not this time"}
    if model == "slows":
        steps_run.extend(range(len(steps_run), len(steps_run) + count))
        return {"steps_ms": [1 + index for index in steps_run[-count:]]}
    if model == "faults":
        usage = {"page_faults": 50_000 * count, "user_ms": 60 * count, "system_ms": 40 * count}
        return {"steps_ms": [100] * count, "usage": usage}
    jitter = float(os.environ.get("JITTER", "0"))
    step_ms = float(os.environ.get("STEP_MS", "10")) * random.uniform(1 - jitter, 1 + jitter)
    return {"steps_ms": [step_ms] * count}


if "WATCH" in os.environ:
    Path("pids").mkdir(exist_ok=True)
    Path(f"pids/{os.getpid()}").touch()


for line in os.fdopen(3):
    request = json.loads(line)
    if request["op"] == "quit":
        os._exit(1 if model == "sore_loser" else 0)
    if request["op"] == "describe":
        reply = {"protocol": int(os.environ.get("PROTOCOL", "1")), "pid": os.getpid()}
    elif request["op"] == "load":
        model = request["settings"]["model"]
        time.sleep(float(os.environ.get("LOAD_S", "0")))
        reply = {"error": "not here", "unsupported": True} if model == "foreign" else {"load_ms": 1}
    elif request["op"] == "step":
        reply = step(request["count"])
    else:
        reply = {"error": "not scripted", "unsupported": True}
    replies.write("{oops\n" if model == "garbles" else json.dumps(reply) + "\n")
