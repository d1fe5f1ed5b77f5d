"""Past a limit comes a clear refusal in little memory; names and secrets stay where they belong."""

import gzip
import json
import os
import resource
import shlex
import subprocess

import pytest
from nights import profile, summary
from support import BIN, TINY_MODEL

MODEL = TINY_MODEL.format(name="m", channels=3)
YAML_READERS = ["run cpu --dryrun -c", "run cpu --dryrun -m", "compare r.json r.json --policy"]


def refusal(userbench, arguments):
    """Under caps that a reader which takes the input at its word would run into."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    userbench.write("r.json", json.dumps(summary(0, {"a": 1})))
    return userbench(arguments, status=2, preexec_fn=cap).stderr


@pytest.mark.parametrize(
    ("command", "name", "limit"),
    [
        *((command, "f.yaml", "4.00 MiB") for command in YAML_READERS),
        ("show", "f.json", "4.00 GiB"),
        ("trace table", "f.json", "256 GiB"),
    ],
)
def test_a_file_that_is_too_large(userbench, command, name, limit):
    file = userbench.write(name, "")
    os.truncate(file, 300 << 30)
    assert f"{name}: larger than {limit}, the limit" in refusal(userbench, f"{command} {name}")
    file.unlink()


@pytest.mark.parametrize("command", ["run cpu -c", "show", "trace table"])
def test_a_device_without_end(userbench, command):
    assert "/dev/zero: " in refusal(userbench, f"{command} /dev/zero")


def aliases(leaf):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join([f"l0: &l0 {leaf}", *levels])


YAML_BOMBS = {
    "aliases": aliases("x"),
    "aliases of a long text": aliases("x" * 1_000_000),
    "merges": "a0: &a0 {k: v}\n"
    + "".join(
        f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}], n{n}: *a{n - 1}}}\n" for n in range(1, 60)
    ),
    "depth": "a: " + "[" * 100 + "]" * 100,
    "depth by indentation": "- " * 100_000 + "x",
    "brackets": "[" * 4_000_000,
    "values": "[" + "1," * 2_000_000 + "1]",
}


@pytest.mark.parametrize("bomb", YAML_BOMBS)
def test_yaml_that_is_too_deep_or_expands_too_far(userbench, bomb):
    userbench.write("f.yaml", YAML_BOMBS[bomb])
    for command in YAML_READERS:
        message = refusal(userbench, f"{command} f.yaml")
        assert "f.yaml:" in message
        assert "more than 100000 values" in message


def test_json_that_is_too_deep(userbench):
    userbench.write("f.json", '{"metrics":\n' + "[" * 1_000_000)
    assert "f.json:2: nested more than 100 levels" in refusal(userbench, "show f.json")
    event = '{"ph": "X", "name": "a", "ts": 0, "dur": 1, "args": %s}'
    userbench.write("t.json", f"[{event % '{}'},\n{event % ('[' * 100_000 + ']' * 100_000)}]")
    assert "t.json:2: skipped 1 malformed event" in userbench("trace table t.json").stderr


@pytest.mark.slow
def test_json_with_too_many_values(userbench):
    file = userbench.write("f.json", b"[" + b"," * 250_000_000)
    assert "f.json:1: more than 250000000 values" in refusal(userbench, "show f.json")
    file.unlink()


@pytest.mark.parametrize("filling", [" ", '{"ph": "X", "name": "a", "ts": 0, "dur": 1},'])
def test_a_gzip_that_expands_too_far(userbench, filling):
    member = gzip.compress(filling.encode() * (4_000_000 // len(filling)))
    userbench.write("t.json.gz", gzip.compress(b"[") + member * 1000)
    assert "t.json.gz: expands more than 200 times" in refusal(userbench, "trace table t.json.gz")


def test_a_matrix_that_is_too_large(userbench):
    sizes = list(range(1, 2001))
    userbench.write("s.yaml", json.dumps({"batch_size": sizes, "threads": sizes}))
    assert "more than 100000 cases" in refusal(userbench, "run cpu -c s.yaml")
    userbench.write("s.yaml", json.dumps({"threads": sizes * 5}))
    assert "more than 100000 cases" in refusal(userbench, "run operators -c s.yaml")
    groups = {"g": {"subgroup": [{"threads": count} for count in sizes]}}
    userbench.write("s.yaml", json.dumps({"batch_size": sizes[:40], "test_group": groups}))
    assert "more than 100000 cases" in refusal(userbench, "run cpu -c s.yaml")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("16, 16", "2000000000, 2000000000", "m-eval: an input of 2x3x2000000000x2000000000 has"),
        ("16, 16", "16, 99999999999", "m.yaml:5: shape: 99999999999 is too large"),
        ("[1]", "[2000000000]", "m.yaml:3: layers: 2000000000 is too large; the limit is 10000"),
    ],
)
def test_a_model_that_no_machine_could_hold(userbench, right, wrong, message):
    userbench.write("m.yaml", MODEL.replace(right, wrong))
    assert message in refusal(userbench, "run cpu -m m.yaml")


def files_outside(userbench, *folders):
    return {
        path: path.is_file() and path.read_bytes()
        for path in userbench.folder.rglob("*")
        if not any(path.is_relative_to(userbench.folder / folder) for folder in folders)
    }


@pytest.mark.parametrize("name", ["../../../out", "..", "/", "a\0/../../../out", "a\nb"])
def test_no_name_in_a_file_leads_out_of_the_results(userbench, name):
    userbench.write("m.yaml", MODEL.replace("name: m", f"name: {json.dumps(name)}"))
    userbench(userbench.scripted_run("a") + " --results in")
    (file,) = userbench.folder.glob("in/cpu/metrics-*.json")
    run = json.loads(file.read_text())
    case = run["cases"][0] | {"id": name, "profile": profile(a=1)}
    for key, value in {"name": name, "folder": name, "cases": [case]}.items():
        userbench.write(f"in/cpu/{key}.json", json.dumps(run | {key: value, "run_id": key}))
    userbench.write("in/cpu/flags.json", json.dumps(run | {"flags": ["--json=out"]}))
    before = files_outside(userbench, "results", "site")

    assert "cannot name a folder" in refusal(userbench, "run cpu -m m.yaml")
    (userbench.folder / "r.json").unlink()
    assert "is not a valid name for a suite" in userbench("merge in/cpu/name.json", status=2).stderr
    userbench("merge in/cpu/folder.json")
    userbench("merge in/cpu/cases.json")
    userbench("run cpu --resume in/cpu/folder.json", status=2)
    assert "no run records" in userbench("run cpu --resume in/cpu/flags.json", status=2).stderr
    userbench("report in -o site")
    assert files_outside(userbench, "results", "site") == before
    assert {path.parent.name for path in userbench.folder.glob("results/*/*")} == {"cpu"}


def test_no_name_in_a_file_reaches_a_shell(userbench):
    name = "$(touch hit)`touch hit`'\";touch hit #"
    userbench.write(f"{name}.yaml", MODEL.replace("name: m", f"name: {json.dumps(name)}"))
    userbench.write("s.yaml", json.dumps({"model": [f"{name}.yaml"], "env": {name: name}}))
    flags = f"-c s.yaml --niter 1 --worker {shlex.quote(str(userbench.scripted_worker()))}"
    (case,) = userbench.json(f"run cpu {flags}")["cases"]
    assert case["id"] == f"{name}-eval"
    # What we print for the user to paste must be as harmless.
    for command in (case["command"], userbench(f"run cpu {flags} --dryrun").stdout):
        path = {"PATH": f"{BIN}:{os.environ['PATH']}"}
        subprocess.run(["sh", "-c", command], cwd=userbench.folder, env=path, check=True)
        assert userbench.summary()["cases"][0]["id"] == case["id"]
    assert len(userbench.summaries()) == 3
    assert not list(userbench.folder.rglob("hit"))


def test_no_secret_reaches_the_results_even_if_the_worker_tells_it(userbench):
    inherited = {
        "HF_TOKEN": "hunter2-inherited",
        "MKL_LICENSE_KEY": "hunter2-like-a-setting",
        "DATABASE": "postgres://me:hunter2@db.example/x",
    }
    command = userbench.scripted_run("blabs", "confesses", "fine")
    given = "--env PASSWORD=hunter2 --env ANYTHING=hunter2-given-by-flag"
    done = userbench(
        f"{command} {given} --trace-harness", status=3, env={"PATH": os.environ["PATH"]} | inherited
    )
    userbench("report results -o results/site")
    assert "'HF_TOKEN': '$HF_TOKEN'" in userbench.summary()["cases"][1]["error"]
    assert "$ANYTHING" in (userbench.case_folder("blabs-eval") / "log.txt").read_text()
    saved = [path.read_text() for path in userbench.folder.glob("results/**/*") if path.is_file()]
    assert "hunter2" not in "".join([*saved, done.stdout, done.stderr])


@pytest.mark.parametrize(
    "command", ["show r.json", "history .", "report .", "compare r.json r.json"]
)
@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_running_out_of_memory_is_an_error_and_no_abort(userbench, command):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))

    userbench.write("r.json", json.dumps(summary(0, {f"m{n}": 1 for n in range(100_000)})))
    assert "memory" in userbench(command, status=2, preexec_fn=cap).stderr


def test_a_plan_may_list_only_so_many_profiled_steps(userbench):
    sizes = ",".join(map(str, range(1, 201)))
    flags = f"-m tiny.yaml -b {sizes} --dryrun --profile-iters 0-10000000"
    assert "steps in all, the limit" in refusal(userbench, f"run cpu {flags}")


def test_a_huge_key_is_not_echoed(userbench):
    userbench.write("s.yaml", f"? {'k' * 3_000_000}\n: 1\n")
    assert len(refusal(userbench, "run cpu -c s.yaml")) < 3000


def test_a_time_that_no_clock_could_give(userbench):
    case = {"ms": 1, "profile": profile(conv=5e304)}
    userbench.write("f.json", json.dumps(summary(0, {"a": case})))
    assert "no clock could give" in refusal(userbench, "show f.json")


def test_names_with_commas_and_in_other_scripts(userbench):
    userbench.write("a,b.yaml", MODEL)
    userbench.write("s.yaml", "model: ['a,b.yaml']\n")
    (case,) = userbench.json("run cpu -c s.yaml --dryrun")["cases"]
    assert userbench.json(f"{case['command'].split(' ', 1)[1]} --dryrun")["cases"] == [case]
    userbench(f"run cpu -m tiny.yaml --dryrun --name {'模' * 60}")
    assert "200 bytes" in refusal(userbench, f"run cpu -m tiny.yaml --name {'模' * 90}")
