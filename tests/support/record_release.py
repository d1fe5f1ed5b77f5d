"""Saves what a release writes and answers, for tests/project/test_release.py.

Usage: USERBENCH_BUILD=BUILD PYTHONPATH=scripts python tests/support/record_release.py FOLDER

BUILD is a build of the release. FOLDER gets its files in files/, and its answers beside that.
"""

import csv
import io
import json
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from nights import commit_of, file_of, time_of
from support import QUICK, Userbench, load, wait_until

COMMANDS = [
    *(f"run {suite}" for suite in ("cpu", "operators", "optim", "instruction-count")),
    *(f"trace {tool}" for tool in ("table", "diff", "flame", "merge")),
    *("list", "show", "compare", "ab", "timeit", "history", "report", "export", "merge"),
    *("doctor", "tune"),
]

# Without --threads, a plan would depend on the machine's cores.
TINY = "-m tiny.yaml --threads 1"
PLANS = [
    "run cpu -t eval,train --threads 1",
    "run cpu -c nightly --threads 2",
    "run cpu -c smoke --threads 1 --filter '*-train'",
    "run cpu -c suite.yaml",
    "run cpu -c tuned.yaml",
    "run cpu -m tiny.yaml -t train,eval -b 1,8 --threads 2,1 --skip '*train*=8*'",
    "run cpu -m hf_GPT2,resnet18 --dim seq=32,128 --dim image=64 --threads 1",
    "run cpu -m 'my net.yaml' --threads 1 --name other -d cpu",
    "run cpu -m net.pt,lite.ptl,compiled.pt2 --input 2x4 --input 2x7:int64 --threads 1",
    "run cpu -m file.yaml -b 3 --dim seq=5 --threads 1",
    "run cpu -m gated_mlp --plugin plugin.so --input 4x256 --threads 1",
    "run cpu -m nets:bare --worker worker --input 5x4 --threads 1",
    *(
        f"run cpu {TINY} {flags}"
        for flags in [
            "--precision fp32,bf16,amp,amp_bf16",
            "--precision bf16 --channels-last --inference-mode",
            "--backend eager",
            "--backend torchscript",
            "--backend torchscript --no-ofi",
            "--backend torchscript --fuser fuser3",
            "--weights net.pt",
            "--accuracy",
            "--reference net.pt",
            "--allocator system,jemalloc,tcmalloc,pool",
            "--allocator pool",
            "--nwarmup 2 --niter 7 --repeats 3 --timeout 90",
            "--budget 2.5 --metrics latencies,p95,p99,load,first_step --output-iter-metrics",
            "--env OMP_PROC_BIND=close --env TOKEN=secret --tag pr=12 --commit abc --branch topic",
            "--in-process --trace-harness",
            "--profile",
            "--profile-iters 0,5-7 --profile-shapes --profile-memory --profile-flops",
            "--profile-schedule wait=1,warmup=1,active=2 --profiler kineto --gzip",
            "--profile-stack 4 --max-events 5000 --no-trace",
            "--group-by module --sort-by count --rows 4",
        ]
    ),
    "run cpu -m tiny.yaml --cores 0-3,8",
    "run cpu -m tiny.yaml --launcher",
    "run cpu -m tiny.yaml --launcher-args='--ninstances 2 --node-id 1 --enable-tcmalloc'",
    "run cpu -m tiny.yaml --launcher-args='--ncores_per_instance 3 --skip-cross-node-cores'",
    *(
        f"run cpu -m resnet18,vgg16,mlp,dcgan -t eval,train -b 1,2 --threads 1 --shard {part}/3"
        for part in (1, 2, 3)
    ),
    "run operators",
    "run operators -c operators.yaml --pass forward",
    "run operators --op matmul --fuzz 2 --seed 3 --dtype float64,float16 --threads 1,2",
    "run operators --shape conv2d=2x3x9x9x5x2 --budget 2 --repeats 2 --timeout 9",
    "run operators '--benchmark_filter=^(bmm|gelu).*forw' --benchmark_repetitions=3"
    " --benchmark_min_time=5x --benchmark_min_warmup_time=0.1 --benchmark_report_aggregates_only",
    *(f"run operators --op bmm,gelu,add --shard {part}/2" for part in (1, 2)),
    "run optim",
    "run optim -m tiny.yaml,mlp --optimizer adam,sgd --threads 1,2 --budget 0.2",
    "run optim -m tiny.yaml --optimizer lbfgs --callgrind --number 2",
    "run instruction-count",
    "run instruction-count --filter 'views-*' --number 7 --shard 1/2",
    f"tune {TINY}",
    f"tune {TINY} -t train --allow-precision --tolerance 1% --budget 20",
    "tune -m hf_Bert --threads 2 --allocator system --backend eager",
    "tune -m resnet18 --objective throughput --cores 0-3 --threads 1",
]
PLANS = [f"{command} --dryrun --json -" for command in PLANS] + [
    f"ab {flags} --dryrun"
    for flags in [
        "-m resnet18,tiny.yaml --threads 1 --treatment='--threads 7'",
        f"{TINY} -t eval,train --control='--precision amp' --treatment=--channels-last --niter 9",
        "--threads 1 --control='-m tiny.yaml' --treatment='-m broken.yaml' --total-budget 30",
        f"{TINY} --treatment='--allocator pool --env A=1' --no-pin --budget 5 --threshold 2%",
    ]
]

EXPORTS = ["csv", "junit", "google-benchmark", "github-smaller", "github-bigger", "bencher"]
READINGS = [
    *(
        f"export {file} --format {kind}"
        for file in ("cpu.json", "operators.json")
        for kind in [*EXPORTS, "pytorch-hud"]
    ),
    "export counts.json --format csv",
    "compare cpu.json cpu.json --json -",
    "compare before.json after.json --json -",
    "compare operators.json operators.json --json -",
    "compare counts.json counts.json --json -",
    "merge shards -o merged.json --json -",
    "history nights --json -",
    "trace table trace.json --json -",
    "list --json -",
]

# A machine of two sockets, so that placements are the same everywhere.
MACHINE = {"HWLOC_SYNTHETIC": "package:2 [numa] core:4 pu:2(indexes=2*8:1*2)"}
# These keys hold a message, whose wording may change, or something new in each call.
UNSTABLE = {"warnings", "note", "notes", "message", "description", "run_id", "folder", "environ"}
# The statistical tests may change too.
UNSTABLE |= {"interval", "range", "lower_value", "upper_value"}

INPUTS = {
    "suite.yaml": """\
test: [eval, train]
threads: 1
niter: 9
env: {KMP_BLOCKTIME: 0}
models:
  tiny.yaml: {precision: [fp32, bf16]}
  hf_Bert: {batch_size: [1, 4], dim: {seq: 16}, extra_args: --niter 5}
""",
    "file.yaml": """\
file: net.pt
method: encode
dims: {seq: 4}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [10, 20]}
  - {shape: [batch, seq], dtype: bool, fill: 1}
""",
}


def add_stand_ins(userbench):
    """A plan only hashes a model file, a plugin or a worker, so any content will do."""
    for name in ("net.pt", "lite.ptl", "compiled.pt2", "plugin.so", "worker", "tunable"):
        userbench.write(name, f"stands in for {name}\n").chmod(0o755)
    userbench.model("my net")


def flags_of(userbench, command):
    listing = userbench(f"{command} --help").stdout
    entries = re.findall(r"(?m)^ {1,12}(?:(-\w), +)?(--[\w-]+)", listing)
    return sorted({flag for entry in entries for flag in entry if flag})


def as_data(command, text):
    """Returns a command's output as dicts and lists, whatever its format is."""
    if "--format csv" in command:
        return list(csv.DictReader(io.StringIO(text)))
    if "--format junit" in command:
        suites = ElementTree.fromstring(text)
        names = [entry.get("name") for entry in suites.iter("property")]

        def children(case):
            """A case's properties count wherever they are, as JUnit's schema wants them apart."""
            has_properties = any(name.startswith(case.get("name")) for name in names)
            tags = [child.tag for child in case if child.tag != "properties"]
            return ["properties"] * has_properties + tags

        return [case.attrib | {"children": children(case)} for case in suites.iter("testcase")]
    if "--format pytorch-hud" in command:
        return [json.loads(line) for line in text.splitlines()]
    return text.splitlines() if command.startswith("ab ") else json.loads(text)


def without(keys, value):
    if isinstance(value, dict):
        return {key: without(keys, inner) for key, inner in value.items() if key not in keys}
    return [without(keys, inner) for inner in value] if isinstance(value, list) else value


def interrupt(userbench, command, tree):
    def statuses():
        files = userbench.folder.glob(f"{tree}/*/metrics-*.json")
        return [case["status"] for file in files for case in load(file)["cases"]]

    process = userbench.start(f"{command} --results {tree}")
    wait_until(lambda: "ok" in statuses())
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def write_files(userbench):
    for name, text in INPUTS.items():
        userbench.write(name, text)
    userbench.model("broken", channels=1)
    box = "--machine box --commit c0ffee --branch main"
    cpu = f"run cpu {TINY} {QUICK} {box}"
    record = "--profile-iters 4 --profile-flops --profile-memory --output-iter-metrics --repeats 2"
    metrics = "--metrics latencies,throughputs,cpu_peak_mem,p95,load,first_step"
    both = f"run cpu -m tiny.yaml,broken.yaml --threads 1 {QUICK} {box}"
    userbench(f"{both} {record} {metrics} --tag pr=12 --json cpu.json", status=3)
    userbench(f"{cpu} --profile-iters 4 --profile-shapes")
    shutil.copy(userbench.case_folder("tiny-eval") / "trace/trace.json", userbench.folder)
    shutil.copy(userbench.case_folder("tiny-eval") / "profile.json", userbench.folder)

    operators = f"run operators --benchmark_repetitions=3 --benchmark_min_time=5x {box}"
    userbench(f"{operators} --shape matmul=8x16x4 --json operators.json")
    userbench(f"run instruction-count --filter dispatch-empty {box} --json counts.json")
    for part in (1, 2):
        userbench(f"{cpu} -t eval,train -b 1,2 --shard {part}/2 --results shards")
    interrupt(userbench, f"{cpu} -b 1,2,3", "interrupted")
    interrupt(userbench, f"{operators} --shape add=8x8,4x4", "interrupted-operators")

    scripted = f"{TINY} {box} --worker {userbench.scripted_worker().name}"
    for name, step_ms in (("before", 10), ("after", 20)):
        steps = f"--env STEP_MS={step_ms} --env JITTER=0.01 --repeats 3"
        userbench(f"run cpu {scripted} {QUICK} {steps} --json {name}.json")
    userbench("compare before.json after.json --json compare.json", status=1)
    sides = "--treatment='--env STEP_MS=20' --treatment-label slower"
    userbench(f"ab {scripted} --niter 3 {sides} --json ab.json", status=1)

    effects = {"allocator=pool": {"gain": 1.25}, "channels_last=True": {"gain": 2}}
    userbench.write("effects.json", json.dumps(effects))
    tunable = userbench.scripted_worker("tunable").name
    userbench(f"tune {TINY} {box} --worker {tunable} --save tuned.yaml --json tuning.json")

    for night, step_ms in enumerate([40, 40.2, 39.9] * 3 + [60, 60.1, 59.8, 60]):
        command = f"run cpu {scripted} {QUICK} --env STEP_MS={step_ms}"
        summary = userbench.json(command)
        summary["environ"] |= {"timestamp": f"{time_of(night):%FT%TZ}", "commit": commit_of(night)}
        userbench.write(f"nights/cpu/{file_of(night)}", json.dumps(summary))
    userbench.write("nights/policy.yaml", "# Agreed by the team.\nthreshold: 5%\n")
    (change,) = userbench.json("history nights", status=1)["changes"]
    userbench(f"history nights --ack {change['id']} --reason 'a wider head'")


def tidy_files(folder):
    """Removes what no test reads, and the paths of the machine that recorded the files."""
    for name in ("scripted", "tunable", "effects.json"):
        (folder / name).unlink()
    shutil.rmtree(folder / "results")
    for log in folder.rglob("log.txt"):
        log.unlink()
    for file in folder.rglob("*.json"):
        text = re.sub(r"/[\w./-]*/(lib[\w.-]+\.so)", r"/opt/lib/\1", file.read_text())
        text = re.sub(r'"Linux [^"]*"', '"Linux"', text)
        file.write_text(json.dumps(json.loads(text), separators=(",", ":")) + "\n")


def write_answers(path, answers):
    """Writes one line for each answer, so that grep finds a command with its answer."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in answers.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(target, userbench):
    write_files(userbench)
    tidy_files(userbench.folder)
    shutil.copytree(userbench.folder, target / "files")
    add_stand_ins(userbench)

    def answer(command, unstable):
        done = userbench(command, status=None, env=MACHINE)
        assert done.returncode != 2, command + done.stderr
        output = without(unstable, as_data(command, done.stdout))
        return {"status": done.returncode, "output": output}

    unmeasured = UNSTABLE | {"status", "error", "parameters", "processes"}
    write_answers(target / "flags.json", {name: flags_of(userbench, name) for name in COMMANDS})
    write_answers(target / "plans.json", {line: answer(line, unmeasured) for line in PLANS})
    write_answers(target / "readings.json", {line: answer(line, UNSTABLE) for line in READINGS})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Userbench(Path(scratch)))
