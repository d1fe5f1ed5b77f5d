"""The steps of the example workflows, as those run them, against a real git remote."""

import contextlib
import json
import os
import re
import subprocess

import pytest
import yaml
from nights import noisy, write_nights
from support import BIN, QUICK, ROOT, TINY_MODEL, program

RECIPES = ROOT / "examples/ci"
ACTION = ROOT / "packaging/action"

# Stands in for GitHub's client: it keeps the body of one open issue, or of one comment.
GH = """\
#!/bin/sh
case $2 in
  --paginate) [ ! -e "$ISSUE" ] || echo 9 ;;
  --silent)
    case "$4 $5" in
      "POST "*/issues/12/comments) [ ! -e "$ISSUE" ] ;;
      "PATCH "*/issues/comments/9) ;;
      *) false ;;
    esac && printf %s "${7#body=}" >"$ISSUE" ;;
  list) [ ! -e "$ISSUE" ] || echo 7 ;;
  create) [ ! -e "$ISSUE" ] && cp "$6" "$ISSUE" ;;
  edit) [ "$3" = 7 ] && cp "$5" "$ISSUE" ;;
  close) [ "$3" = 7 ] && rm "$ISSUE" ;;
  *) exit 1 ;;
esac
"""


class Job:
    """A fresh checkout, as each run of a workflow has."""

    def __init__(self, userbench, name):
        self.folder = userbench.folder / name
        self.issue = userbench.folder / "issue.md"
        self.summary = userbench.folder / f"{name}.md"
        self.variables = os.environ | {
            "PATH": f"{userbench.folder}/bin:{os.environ['PATH']}",
            "USERBENCH": str(BIN / "userbench"),
            "GITHUB_REF_NAME": "main",
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "ISSUE": str(self.issue),
        }
        subprocess.run(["git", "clone", "-q", "origin", name], cwd=userbench.folder, check=True)

    def run(self, line, status=0):
        options = {"cwd": self.folder, "env": self.variables, "text": True, "capture_output": True}
        done = subprocess.run(line, shell=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def step(self, line, status=0):
        return self.run(f"{RECIPES}/{line}", status)

    def commit(self):
        self.run("git add -A && git -c user.name=t -c user.email=t@localhost commit -qm change")


@pytest.fixture
def new_job(userbench):
    userbench.write("bin/gh", GH).chmod(0o755)
    subprocess.run([program("git"), "init", "-qb", "main", "--bare", userbench.folder / "origin"])
    first = Job(userbench, "first")
    userbench.write("first/bench/net.yaml", TINY_MODEL.format(name="net", channels=3))
    userbench.write("first/bench/suite.yaml", "model: net.yaml\nthreads: 1\n")
    first.commit()
    first.run("git push -q origin HEAD:main")
    return lambda name: Job(userbench, name)


def test_the_workflows_run_exactly_these_scripts():
    text = "".join(file.read_text() for file in RECIPES.glob("*.yml"))
    scripts = {file.name for file in RECIPES.iterdir() if os.access(file, os.X_OK)}
    assert set(re.findall(r"run: userbench/examples/ci/(\w+)", text)) == scripts


@pytest.mark.slow
def test_three_nights(userbench, new_job):
    @contextlib.contextmanager
    def night(name, alert_status):
        job = new_job(name)
        job.step("fetch_results")
        yield job
        job.step(f"measure -c bench/suite.yaml {QUICK} --profile")
        job.step("confirm_alerts")
        job.step("keep_results")
        job.step("build_dashboard site")
        job.step("alert --branch main --max-age 12h", alert_status)
        assert (job.folder / "site/index.html").exists()
        assert job.summary.read_text().startswith("### userbench")

    with night("monday", 3) as job:
        (job.folder / "bench/net.yaml").write_text(TINY_MODEL.format(name="net", channels=4))
    assert "net-eval: failed" in job.issue.read_text()

    with night("tuesday", 1) as job:
        other = new_job("elsewhere")  # which pushes while this night is measuring
        other.step("fetch_results")
        write_nights(
            userbench, noisy([40] * 9 + [60] * 4), folder="elsewhere/benchmark-results/old"
        )
        userbench.write("elsewhere/benchmark-results/policy.yaml", "removed: [box]\n")
        other.step("keep_results")
    assert "a-eval_latency` regressed" in job.issue.read_text()

    with night("wednesday", 0) as job:
        tree = f"{job.folder}/benchmark-results"
        (change,) = userbench.json(f"history {tree}", status=1)["changes"]
        userbench(f"history {tree} --ack {change['id']} --reason meant")
    assert not job.issue.exists()
    kept = job.run("git ls-tree -r --name-only origin/benchmark-results cpu policy.yaml").split()
    assert [name.split("-")[0] for name in kept] == ["cpu/metrics"] * 3 + ["policy.yaml"]
    assert json.loads((job.folder / "benchmark-results" / kept[0]).read_text())["environ"]["commit"]
    job.step("measure --no-such-flag", status=2)


@pytest.mark.slow
def test_a_pull_request_has_one_comment_that_follows_its_verdict(new_job):
    job = new_job("change")
    job.variables["PULL_REQUEST"] = "12"
    model = job.folder / "bench/net.yaml"
    model.write_text(model.read_text().replace("[1], width: 4", "[8], width: 64"))
    job.commit()
    step = "compare_with_base HEAD^1 bench/suite.yaml --niter 10 --budget 30"
    job.step(step, status=1)
    assert "**Verdict: regressed**" in job.summary.read_text()
    assert job.issue.read_text() == "<!-- userbench -->\n" + job.summary.read_text().strip()
    job.run("git checkout -q HEAD^1 -- bench")
    job.step(f"{step} --threshold 900%")
    assert "**Verdict: unchanged**" in job.issue.read_text()
    assert len(job.run("git worktree list").splitlines()) == 1


def as_pull_request(job, layers):
    """Leaves a shallow clone of the merge, as GitHub checks it out, after the base has moved on."""
    model = job.folder / "bench/net.yaml"
    first = job.run("git rev-parse HEAD").strip()
    job.run("git checkout -qb change")
    model.write_text(model.read_text().replace("[1], width: 4", layers) + "\n")
    job.commit()
    head = job.run("git rev-parse HEAD").strip()
    job.run("git checkout -q main && touch other")
    job.commit()
    base = job.run("git rev-parse HEAD").strip()
    job.run("git -c user.name=a -c user.email=a@localhost merge -q --no-edit change")
    job.run("git push -q origin HEAD:refs/heads/merge")
    origin, job.folder = job.folder.parent / "origin", job.folder / "shallow"
    subprocess.run(["git", "clone", "-q", "--depth=1", "-b", "merge", origin.as_uri(), job.folder])
    job.variables |= {"PULL_REQUEST": "12", "PULL_REQUEST_BASE": first, "PULL_REQUEST_HEAD": head}
    return base


@pytest.mark.slow
def test_the_action_gates_a_shallow_merge_against_its_first_parent(new_job):
    job = new_job("change")
    base = as_pull_request(job, "[8], width: 64")
    job.variables["FLAGS"] = "-m bench/net.yaml --threads 1\n--niter 10 --tag 'a=b $c' --json out"
    job.run(f"{ACTION} gate", status=1)
    assert "**Verdict: regressed**" in job.summary.read_text() and not job.issue.exists()
    assert base in (job.folder / "out").read_text()
    job.run(f"COMMENT=true {ACTION} gate", status=1)
    assert "**Verdict: regressed**" in job.issue.read_text()


@pytest.mark.slow
def test_the_action_passes_for_a_fork_that_may_not_comment(userbench, new_job):
    job = new_job("change")
    as_pull_request(job, "[1], width: 4")
    userbench.write("bin/gh", "#!/bin/sh\nexit 1\n")
    job.run(f"COMMENT=true FLAGS='-c bench/suite.yaml --niter 3 --threshold 900%' {ACTION} gate")
    assert "**Verdict: unchanged**" in job.summary.read_text()


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ("FLAGS=", "say what to measure"),
        ('FLAGS="-m \'a"', "is not closed"),
        ("FLAGS='-m a'", "has no parent"),
        ("FLAGS='-m a' BASE=absent", "could not be fetched"),
    ],
)
def test_the_action_says_in_its_summary_why_it_cannot_compare(new_job, variables, words):
    job = new_job("change")
    job.run(f"{variables} {ACTION} gate", status=2)
    assert words in job.summary.read_text()


def test_the_action_gives_its_script_every_input(new_job):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    given = action["runs"]["steps"][-1]["env"]
    assert {f"${{{{ inputs.{name} }}}}" for name in action["inputs"]} <= set(given.values())
    assert all(name in ACTION.read_text() for name in given.keys() - {"GH_TOKEN"})
    assert re.fullmatch(r"key=userbench-wheel-\w+\n", new_job("any").run(f"{ACTION} key"))
