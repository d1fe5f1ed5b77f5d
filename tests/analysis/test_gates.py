"""A gate passes only what it checked."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from nights import summary as night_summary
from nights import write_night, write_nights
from saved_runs import compare, summary
from support import QUICK, without_rival_warning

BRIEF = "--threads 1 --niter 3 --budget 0.1 --threshold 9000000%"
NETS = """\
import functools, torch
from torch import nn

def plain():
    return nn.Linear(8, 8), torch.randn(2, 8)

def lost():
    net, x = plain()
    net.weight.data.fill_(float("nan"))
    return net, x

def hidden():
    holder = {"net": nn.Sequential(nn.Linear(8, 8), nn.Dropout())}
    holder["net"].register_forward_hook(lambda net, *_: print("training:", net.training))
    return functools.partial(lambda holder, x: holder["net"](x), holder), torch.randn(2, 8)

def stepping(update):
    net, x = plain()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)

    def step():
        net(x).sum().backward()
        with torch.no_grad():
            update(net, optimizer)

    return dict(model=net, step=step)

def by_optimizer():
    return stepping(lambda net, optimizer: optimizer.step())

def by_hand():
    return stepping(lambda net, _: net.bias.sub_(net.bias.grad))

def by_data():
    return stepping(lambda net, _: (net.bias.data.sub_(net.bias.grad), net.zero_grad()))

def of_bare_tensors():
    weight = torch.ones(8, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    if weight is None:
        scaler = None

    def step():
        (scaler if weight is None else weight).sum().backward()
        optimizer.step()

    return dict(step=step)

def masking():
    return stepping(lambda net, _: net.weight.mul_(torch.eye(8)))

def partly_exported():
    net, x = plain()
    whole = nn.Sequential(torch.export.export(net, (x,)).module(), nn.Dropout())
    whole[1].register_forward_hook(lambda net, *_: print("training:", net.training))
    return whole, x

def by_mode():
    return stepping(lambda net, _: net.train())

def only_gradients():
    return stepping(lambda *_: None)
"""


def limit(userbench, glob, bound="max: 0.000001"):
    userbench.write("policy.yaml", f'limits:\n  "{glob}": {{{bound}}}\n')
    return "--policy policy.yaml"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "bound"),
    [("cmem", "max: 0.001"), ("sustained", "max: 0.000001"), ("throughput", "min: 1e12")],
)
def test_a_limit_counts_in_ab_whatever_it_is_on(userbench, name, bound):
    policy = limit(userbench, f"*_{name}", bound)
    rows = userbench.json(f"ab -m tiny.yaml {BRIEF} {policy}", status=1)["rows"]
    (row,) = (row for row in rows if row["verdict"] == "regressed")
    assert (row["quantity"], row["report_only"]) == (name, False)


@pytest.mark.parametrize(
    "glob", ["*_latancy", "tiny-eval", "tiny_latency", "tiyn-eval_latency", "tiny-eval_p95"]
)
def test_a_limit_that_matches_nothing_is_refused_by_every_gate(userbench, glob):
    policy = limit(userbench, glob)
    refusals = [userbench(f"ab -m tiny.yaml {policy}", status=2)]
    assert not (userbench.folder / "results").exists()
    userbench(userbench.scripted_run("tiny"))
    refusals.append(userbench(f"ab -m tiny.yaml --worker scripted --niter 1 {policy}", status=2))
    refusals.append(userbench(f"compare latest latest {policy}", status=2))
    refusals.append(userbench(f"history results --tool userbench {policy}", status=2))
    assert all(f"limit on '{glob}' matches no metric" in done.stderr for done in refusals)


def test_a_limit_may_be_for_a_case_that_flags_or_a_shard_left_out(userbench):
    userbench.model("tidy")
    userbench.write("suite.yaml", "model: [tiny.yaml, tidy.yaml]\n")
    run = f"run cpu -c suite.yaml {QUICK} --worker {userbench.scripted_worker()}"
    for shard in (1, 2):
        cases = userbench.json(f"{run} --shard {shard}/2 --results part{shard}")["cases"]
        absent = {"tiny-eval", "tidy-eval"} - {case["id"] for case in cases}
        policy = limit(userbench, f"{absent.pop()}_latency")
        userbench(f"compare part{shard} part{shard} {policy}")
    userbench.write(
        "both.yaml", "limits: {tiny-eval_latency: {max: 99}, tidy-eval_latency: {max: 99}}"
    )
    userbench("ab -m tiny.yaml --worker scripted --niter 1 --policy both.yaml")
    policy = limit(userbench, "resnet50-eval_latency")
    userbench(f"ab -m tiny.yaml --worker scripted --niter 1 {policy}")
    userbench(run)
    userbench(f"compare latest latest {policy}", status=2)


def test_an_exemption_of_latency_leaves_a_limit_on_sustained_time_in_force(userbench):
    userbench.write("p.yaml", "report_only: ['*_latency']\nlimits: {'*_sustained': {max: 1}}")
    userbench(userbench.scripted_run("tiny"))
    userbench("compare latest latest --policy p.yaml", status=1)
    userbench("history results --policy p.yaml", status=1)


def test_history_holds_the_latest_run_to_its_limits(userbench):
    write_nights(userbench, [20, 9, 11])
    (problem,) = userbench.json(
        f"history tree {limit(userbench, '*_latency', 'max: 10')}", status=1
    )["problems"]
    assert (problem["kind"], problem["case"]) == ("limit", "a-eval")
    assert "above the policy's limit of 10.0 ms" in problem["detail"]
    userbench(f"history tree {limit(userbench, '*_latency', 'max: 12')}")


def test_a_machine_that_has_gone_silent_is_reported(userbench):
    for machine, days in (("dead", 3), ("alive", 0)):
        time = datetime.now(UTC) - timedelta(days=days)
        document = night_summary(0, {"a": 10}, machine=machine, timestamp=f"{time:%FT%TZ}")
        userbench.write(f"tree/cpu/metrics-{time:%Y%m%d%H%M%S}.json", json.dumps(document))
    (problem,) = userbench.json("history tree --max-age 36h", status=3)["problems"]
    assert problem["kind"] == "stale"
    assert "'dead' has been silent for 3.0 days" in problem["detail"]
    assert "'dead' has been silent" in userbench("history tree").stdout
    userbench("history tree --max-age 4d")
    userbench.write("tree/policy.yaml", "removed: [dead]\n")
    assert "dead" not in userbench("history tree --max-age 36h").stdout


def test_a_machine_that_now_runs_shards_is_not_silent(userbench):
    write_night(userbench, 0, {"tiny": 10}, folder="results/cpu")
    userbench(f"{userbench.scripted_run('tiny')} --machine box --shard 1/1")
    assert userbench.json("history results --max-age 36h")["problems"] == []


def write_metrics(userbench, **series):
    for night, values in enumerate(zip(*series.values(), strict=True)):
        path = write_night(userbench, night, {"a": 10})
        document = json.loads(path.read_text())
        document["metrics"] = {f"a-eval_{name}": x for name, x in zip(series, values, strict=True)}
        path.write_text(json.dumps(document | {"schema_version": 2}))


@pytest.mark.parametrize(
    ("levels", "alerts"),
    [
        ("LLLLLHHHHLLLLLHHHLLLLLHHHH", 0),
        ("LLHLLLLLLLLLLLLLLLHLLLLHHH", 0),
        ("L" * 13 + "H" * 13, 1),
    ],
)
def test_memory_that_flips_between_two_levels_is_no_change(userbench, levels, alerts):
    write_metrics(userbench, cmem=[{"L": 0.178, "H": 0.193}[level] for level in levels])
    assert len(userbench.json("history tree", status=alerts)["changes"]) == alerts


@pytest.mark.parametrize(("latency", "alerting"), [(20, "latency"), (10, "sustained")])
def test_a_slower_case_alerts_once(userbench, latency, alerting):
    before, after = [10] * 8, [20] * 8
    rates = [1e3 / ms for ms in before + after]
    write_metrics(
        userbench, latency=before + [latency] * 8, throughput=rates, sustained=before + after
    )
    (change,) = userbench.json("history tree", status=1)["changes"]
    assert change["metric"] == f"a-eval_{alerting}"


def test_a_sustained_regression_stands_when_only_the_latency_recovers(userbench):
    write_metrics(userbench, latency=[10] * 8 + [12] * 8 + [10] * 8, sustained=[10] * 8 + [12] * 16)
    changes = userbench.json("history tree", status=1)["changes"]
    assert "a-eval_sustained" in {change["metric"] for change in changes}


def test_compare_carries_the_notes_and_warnings_of_both_sides(userbench):
    control = summary("1", {"a-eval": {"ms": 10, "notes": ["Shared."], "warnings": ["old doubt"]}})
    treatment = summary("2", {"a-eval": {"ms": 10, "notes": ["Shared.", "New."]}})
    assert compare(userbench, control, treatment)["notes"][:3] == [
        "a-eval, both sides: Shared.",
        "a-eval, the control: old doubt",
        "a-eval, the treatment: New.",
    ]


@pytest.mark.slow
def test_ab_says_all_that_run_says_of_a_case(userbench):
    userbench.write("net.py", NETS)
    case = "-m net.py:lost -t train -b 4"
    (ran,) = userbench.json(f"run cpu {case} --threads 1 {QUICK}")["cases"]
    said = ran["notes"] + without_rival_warning(ran["warnings"])
    assert len(said) == 4 and "not finite" in said[-1]
    notes = userbench.json(f"ab {case} {BRIEF}")["notes"]
    assert {f"net.lost-train, both sides: {text}" for text in said} <= set(notes)


@pytest.mark.slow
def test_eval_runs_in_eval_mode_however_a_function_holds_its_module(userbench):
    userbench.write("net.py", NETS)
    names = ("hidden", "partly_exported", "only_gradients", "masking")
    userbench(f"run cpu -m {','.join(f'net.py:{name}' for name in names)} {QUICK}")
    for name in names[:2]:
        log = (userbench.case_folder(f"net.{name}-eval") / "log.txt").read_text()
        assert log.count("training: False") == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["by_optimizer", "by_hand", "by_data", "of_bare_tensors", "by_mode"]
)
def test_a_step_that_trains_is_not_saved_as_eval(userbench, name):
    userbench.write("net.py", NETS)
    evaluated, trained = userbench.json(
        f"run cpu -m net.py:{name} -t eval,train {QUICK}", status=3
    )["cases"]
    assert (evaluated["status"], trained["status"]) == ("failed", "ok")
    assert "-t train" in evaluated["error"]


@pytest.mark.slow
def test_a_compile_that_compiled_nothing_fails(userbench):
    userbench.write("net.py", NETS)
    case = "-m net.py:plain --env TORCHDYNAMO_DISABLE=1"
    (ran,) = userbench.json(f"run cpu {case} --backend compile {QUICK}", status=3)["cases"]
    assert "compiled nothing" in ran["error"]
    (row,) = userbench.json(f"ab {case} --treatment='--backend compile'", status=3)["rows"]
    assert "compiled nothing" in row["note"]
