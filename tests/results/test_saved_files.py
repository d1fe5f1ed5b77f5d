"""However a file was saved, it reads as the clean one, or its line and the cause are named."""

import json
import re
import shlex
import shutil

import pytest
from support import ROOT

FIXTURES = ROOT / "tests/fixtures/schema-1"

SUITE = """\
model: [resnet18, alexnet]
test: [eval, train]
batch_size: [1, 4]
budget: 2.5
skip: [alexnet-train*, alexnet-eval*=4]
env: [OMP_NUM_THREADS=1, KMP_BLOCKTIME=0]
profile: true
models:
  resnet18:
    niter: 5
  alexnet:
    niter: 5
"""

MODEL = """\
name: net
architecture: resnet
parameters:
  layers: [1, 2]
  width: 4
inputs:
  - shape: [batch, 3, 16, 16]
    dtype: float32
    range: [0, 0.5]
batch_size:
  eval: 4
train:
  optimizer:
    name: adam
    lr: 0.01
"""

POLICY = """\
threshold: 0.05
limits:
  tiny-eval_latency:
    max: 0.001
  tiny-eval_cmem:
    max: 0.001
report_only: [other, tiny-eval_cmem]
"""

TRACE = json.dumps(
    {
        "traceEvents": [
            {"ph": "X", "name": "café", "pid": 1, "tid": 2, "ts": 10.5, "dur": 8.25},
            {"ph": "X", "name": "inner", "pid": 1, "tid": 2, "ts": 11, "dur": 2},
        ]
    },
    indent=1,
    ensure_ascii=False,
)


def cases(userbench, arguments):
    """Without the path that `command` has."""
    found = userbench.json(f"run cpu --dryrun {arguments}")["cases"]
    return [case | {"command": case["command"].partition("--test")[2]} for case in found]


def verdicts(userbench, file):
    run = FIXTURES / "summary.json"
    return userbench.json(f"compare {run} {run} --policy {file}", status=1)["rows"]


def saved_run(userbench, file):
    series = userbench.json(f"history {file}")["series"]
    return userbench(f"show {file}").stdout, userbench.json(f"show {file}"), series


# Each kind's clean text, the command that reads it, and what comes of it.
KINDS = {
    "suite": (SUITE, "run cpu --dryrun -c", lambda run, file: cases(run, f"-c {file}")),
    "model": (MODEL, "run cpu --dryrun -m", lambda run, file: cases(run, f"-m {file} -t train")),
    "policy": (POLICY, "compare a b --policy", verdicts),
    "summary": ((FIXTURES / "summary.json").read_text(), "show", saved_run),
    "comparison": (
        (FIXTURES / "comparison.json").read_text(),
        "show",
        lambda run, file: run.json(f"show {file}"),
    ),
    "trace": (TRACE, "trace table", lambda run, file: run.json(f"trace table {file}")),
}
YAML_KINDS = ["suite", "model", "policy"]
JSON_KINDS = ["summary", "comparison", "trace"]


def save(userbench, kind, content, stem="file"):
    name = f"{stem}.{'yaml' if kind in YAML_KINDS else 'json'}"
    userbench.write(name, content)
    return shlex.quote(name)


def outcome(userbench, kind, content, stem="file"):
    return KINDS[kind][2](userbench, save(userbench, kind, content, stem))


def refusal(userbench, kind, content):
    return userbench(f"{KINDS[kind][1]} {save(userbench, kind, content)}", status=2).stderr


def check_forms(userbench, kind, forms):
    clean = KINDS[kind][0]
    expected = outcome(userbench, kind, clean)
    for name, form in forms.items():
        assert form != clean, name
        assert outcome(userbench, kind, form) == expected, name


@pytest.mark.parametrize("kind", KINDS)
def test_encodings_and_line_ends(userbench, kind):
    text = KINDS[kind][0]
    forms = {
        "mark": text.encode("utf-8-sig"),
        "CRLF": text.replace("\n", "\r\n"),
        "CR": text.replace("\n", "\r"),
        "trailing blanks": text.replace("\n", " \t\n") + "\n\n",
    }
    wide = {
        "Notepad's Unicode": forms["CRLF"].encode("utf-16"),
        "big-endian": ("\ufeff" + text).encode("utf-16-be"),
        "unmarked": text.encode("utf-16-le"),
        "UTF-32": text.encode("utf-32"),
    }
    check_forms(userbench, kind, forms if kind == "trace" else forms | wide)
    for form in wide.values() if kind == "trace" else []:
        assert "file.json:1: is in UTF-16 or UTF-32; save it" in refusal(userbench, kind, form)


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_with_spaces_and_accents(userbench, kind):
    text = KINDS[kind][0]
    assert outcome(userbench, kind, text, "Mes données/été (2)") == outcome(userbench, kind, text)


@pytest.mark.parametrize("kind", YAML_KINDS)
def test_yaml_as_people_type_it(userbench, kind):
    text = KINDS[kind][0]
    forms = {
        "comments": "# é\n---\n" + text.replace("\n", "  # why: [\n") + "...\n",
        "capital keys": re.sub(r"(?m)^\w+:", lambda key: key[0].upper(), text),
        "quoted numbers": re.sub(r"(?<=[ \[])([\d.]+)(?=[,\]\n])", r'"\1"', text),
        "comma strings": re.sub(r"\[(.*)\]", r"\1", text),
        "no-break spaces": text.replace(" ", "\u00a0"),
    }
    if kind != "policy":
        forms["capital words"] = re.sub(
            "eval,|true|resnet\n|float32|adam", lambda w: w[0].upper(), text
        )
    check_forms(userbench, kind, forms)


@pytest.mark.parametrize(
    ("kind", "anchored"),
    [
        ("suite", SUITE.partition("models:")[0] + "models: {resnet18: &s {niter: 5}, alexnet: *s}"),
        ("model", MODEL.replace("width: 4", "width: &n 4").replace("eval: 4", "eval: *n")),
        (
            "policy",
            POLICY.replace("eval_latency:", "eval_latency: &l").replace(
                "max: 0.001\nreport", "<<: *l\nreport"
            ),
        ),
    ],
)
def test_anchors(userbench, kind, anchored):
    check_forms(userbench, kind, {"anchors": anchored})


@pytest.mark.parametrize("kind", JSON_KINDS)
def test_json_as_people_and_converters_leave_it(userbench, kind):
    text = KINDS[kind][0]
    forms = {
        "comments": "// note\n"
        + text.replace(",\n", ', /* "a": [ */\n').replace("{\n", "{ // }\n"),
        "quoted numbers": re.sub(r"(?m)(?<= )(-?\d[\d.e+-]*)(?=,?$)", r'"\1"', text),
    }
    if kind != "trace":
        own_words = r'"(cases|status|steps_ms|verdict|rows|ratio)":|"(ok|lower|regressed)"'
        forms["capitals"] = re.sub(own_words, lambda word: word[0].upper(), text)
        forms["comma strings"] = re.sub(
            r'("steps_ms"|"interval"): \[([^\]]*)\]',
            lambda found: f'{found[1]}: "{" ".join(found[2].split())}"',
            text,
        )
    check_forms(userbench, kind, forms)


@pytest.mark.parametrize(
    ("kind", "right", "wrong", "message"),
    [
        ("suite", "profile: true", "Budget: 3", ":7: 'Budget' is already set at file.yaml:4"),
        ("model", "  width: 4", "  layers: 3", ":5: 'layers' is already set at file.yaml:4"),
        ("policy", "_cmem", "_latency", ":5: 'tiny-eval_latency' is already set"),
        ("summary", '"cpu",', '"cpu", "name": "x",', ':2: the key "name" is there twice'),
        ("comparison", "{", '{"rows": 1, "rows": 2,', ':1: the key "rows" is there twice'),
        ("trace", '"dur": 2', '"dur": 2, "dur": 3', ':11: the key "dur" is there twice'),
        ("trace", '"dur": 2', '"Dur": 2', ':11: write the key "Dur" in lower case'),
        ("suite", "2.5", "2,5", ":4: budget: expected seconds"),
        ("suite", "[1, 4]", "1,024", ":3: batch_size: a comma separates values"),
        ("model", "0.01", "0,01", ":15: lr: expected a number such as 0.5, not '0,01'"),
        ("policy", "0.05", "0,05", ":1: threshold: expected a share such as 2%"),
        ("suite", "model:", "```yaml\nmodel:", ":1: a Markdown fence"),
        ("model", "  width", "\twidth", ":5: indented with a tab"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_line(userbench, kind, right, wrong, message):
    text = KINDS[kind][0].replace(right, wrong, 1)
    assert re.search(rf"file\.\w+{re.escape(message)}", refusal(userbench, kind, text))


def test_a_decimal_comma_in_a_result_is_refused_with_its_line(userbench):
    before, key, after = KINDS["summary"][0].partition('"load_ms": ')
    text = before + key + '"1,5",' + after.partition(",")[2]
    line = before.count("\n") + 1
    assert f"file.json:{line}: expected a number" in refusal(userbench, "summary", text)


def test_whole_numbers_with_a_point(userbench):
    for file, command in (
        (FIXTURES / "summary.json", "show"),
        (ROOT / "tests/fuzz/inputs/trace/operators.json", "trace table --group-by shape"),
    ):
        userbench.write("f.json", json.dumps(json.loads(file.read_text(), parse_int=float)))
        assert userbench(f"{command} f.json").stdout == userbench(f"{command} {file}").stdout


def test_a_windows_code_page_still_opens_and_its_line_is_named(userbench):
    file = save(userbench, "model", f"{MODEL}description: réseau\n".encode("cp1252"))
    assert "file.yaml:16: description: " in userbench(f"run cpu --dryrun -m {file}").stderr


def test_a_duplicate_key_is_found_in_a_tree_too(userbench):
    userbench.write("tree/twice.json", KINDS["summary"][0].replace('"cpu",', '"cpu", "name": 1,'))
    shutil.copy(FIXTURES / "summary.json", userbench.folder / "tree")
    assert 'twice.json:2: the key "name" is there twice' in userbench("history tree").stderr


def test_a_counter_may_share_a_key_with_google_benchmarks_own(userbench):
    entry = '{"name": "a", "threads": 1, "real_time": 2, "time_unit": "ms", "threads": 4.0}'
    userbench.write("tree/g.json", f'{{"benchmarks": [{entry}]}}')
    assert "2.00 ms" in userbench("show tree/g.json").stdout
    assert userbench.json("history tree")["skipped"] == []


def test_values_with_commas_of_their_own_stay_whole(userbench):
    suite = "model: hf_Bert\ndim: seq=8,16\nenv: KMP_AFFINITY=compact,granularity=fine\n"
    userbench.write("s.yaml", suite + "batch_size: 008,016\n")
    found = cases(userbench, "-c s.yaml")
    sizes = {(case["settings"]["batch_size"], case["settings"]["seq"]) for case in found}
    assert sizes == {(8, 8), (8, 16), (16, 8), (16, 16)}
    assert "KMP_AFFINITY=compact,granularity=fine" in found[0]["command"]
