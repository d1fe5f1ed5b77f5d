"""The manual's links, commands, files and code, taken from its pages as they are."""

import gzip
import os
import re
import shutil
import subprocess

import pytest
import torch
from nights import noisy, write_nights
from repositories import Repository
from support import BIN, QUICK, ROOT, Userbench, compile_library

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# Each of these would measure for minutes, so it only plans.
LONG = re.compile(r"(userbench (?:run [\w-]+|ab|bisect|race|tune))")
SLOW = re.compile(r"userbench (timeit|doctor|export-model)")


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    return [(page.name, text) for page in PAGES for text in pattern.findall(page.read_text())]


def commands():
    lines = (line for _, text in blocks("sh") for line in text.splitlines())
    found = (re.match(r"(?:scripts/|build/bin/|git bisect run )?(userbench .*)", x) for x in lines)
    return [
        pytest.param(line, marks=[pytest.mark.slow] if SLOW.match(line) else [])
        for line in sorted({command[1] for command in found if command})
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_listed():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if page.name not in readme] == ["README.md"]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A folder with the files that the pages speak of."""
    user = Userbench(tmp_path_factory.mktemp("reader"))
    folder = user.folder
    for name in ("scripts", "examples"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("old", "new", "net", "my_net", "good"):
        user.model(name)
    user.write("fast.yaml", "model: resnet50\n")
    user.write("net.py", "make = None\n")
    shutil.copy(BIN / "example-plugin.so", folder / "my_net.so")
    shutil.copy(BIN / "example-suite.so", folder / "activations.so")
    torch.jit.save(torch.jit.script(torch.nn.Conv2d(3, 1, 1)), folder / "net.pt")
    user.write("net.onnx", "only planned")
    torch.save(torch.ones(1, 3, 8, 8), folder / "input.pt")

    run = f"run cpu -m tiny.yaml {QUICK}"
    for part in range(1, 5):
        user(f"{run} -b 1,2,3,4 --shard {part}/4 --results part{part}")
    for side, copy in (("main", "old.json"), ("branch", "new.json")):
        user(f"{run} --results {side} --json {copy}")
    user(f"{run} --profile-shapes")
    trace = (user.case_folder("tiny-eval") / "trace/trace.json").read_bytes()
    for name in ("trace.json", "python_trace.json", "rank0.json", "rank1.json"):
        user.write(name, trace)
    for name in ("before.json.gz", "after.json.gz"):
        user.write(name, gzip.compress(trace))
    repository = Repository(user)
    repository.git("tag", "v1.2", repository.commit())
    repository.commit()
    user(f"{run} --json results/cpu/metrics-20260131020000.json")
    return user


@pytest.fixture
def copy_of_reader(reader, userbench):
    shutil.copytree(reader.folder, userbench.folder, symlinks=True, dirs_exist_ok=True)
    return userbench


@pytest.mark.parametrize("command", commands())
def test_a_command_works(copy_of_reader, command):
    user = copy_of_reader
    line = LONG.sub(r"\1 --dryrun", command).replace("/tmp/good.yaml", "good.yaml")
    line = line.replace("userbench doctor", "userbench doctor --no-save --budget 1 -m tiny.yaml")
    if "--ack" in line:
        shutil.rmtree(user.folder / "results")
        write_nights(user, noisy([40] * 9 + [60] * 4), folder="results/cpu")
        (change,) = user.json("history results", status=1)["changes"]
        line = re.sub(r"--ack \w+", f"--ack {change['id']}", line)
    worker = str(BIN / "userbench-worker")
    variables = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "old": worker, "new": worker}
    done = subprocess.run(
        ["bash", "-c", line], cwd=user.folder, env=variables, capture_output=True, text=True
    )
    may_find_a_change = re.search("compare|history", line)
    assert done.returncode in ((0, 1) if may_find_a_change else (0,)), done.stdout + done.stderr


@pytest.mark.parametrize(("page", "text"), blocks("yaml"), ids=lambda value: value.split()[0])
def test_a_yaml_file_loads(copy_of_reader, page, text):
    copy_of_reader.write("shown.yaml", text)
    uses = {
        "comparing.md": "compare old.json old.json --policy shown.yaml",
        "models.md": f"run cpu -m shown.yaml -b 2 --dim image=32 -t eval,train {QUICK}",
    }
    assert copy_of_reader(uses.get(page, "run cpu -c shown.yaml --dryrun")).stdout


@pytest.mark.slow
def test_the_cpp_compiles(tmp_path):
    source = """
        #include <torch/nn/modules/linear.h>
        #include <iostream>
        struct MyNetImpl : torch::nn::LinearImpl { MyNetImpl(int n) : LinearImpl(n, n) {} };
        TORCH_MODULE(MyNet);
        extern MyNet model;
        extern std::vector<at::Tensor> loader;
        void train_step(const at::Tensor&);
    """
    for index, (_, text) in enumerate(blocks("cpp")):
        includes = "".join(re.findall(r"^#include.*\n", text, re.M))
        code = re.sub(r"^#include.*\n", "", text, flags=re.M)
        is_whole = re.search(r"^(USERBENCH_|int main)", code, re.M)
        source += includes + (code if is_whole else f"void example{index}() {{\n{code}}}\n")
    assert b"example" in compile_library(tmp_path, source).read_bytes()
