"""The manual's links, commands, files and code, taken from its pages as they are."""

import gzip
import os
import re
import shutil
import subprocess

import flag_reference
import pytest
import torch
import yaml
from nights import noisy, write_nights
from repositories import Repository
from support import BIN, ONE_STEP, QUICK, ROOT, Userbench, compile_library

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# As the pages have them, these would measure for minutes. One test plans them as they stand, and
# another really runs them, briefly and on small models.
LONG = re.compile(r"(userbench (?:run )?((?<=run )\w[\w-]*|ab|bisect|race|tune|run))")
SLOW = re.compile(r"userbench (timeit|doctor|export-model|explain .*(--try|-- ))")
BUILT_IN = re.compile(r"\b(resnet18|resnet50|hf_Bert)\b")
PRETRAINED = "SmolLM2-135M"
SMALLER = {
    "-c (smoke|nightly).yaml": "-c small.yaml",
    "my_net --input 8x64": "gated_mlp --input 8x256",  # the example plugin's
    "transformers:gpt2": f"transformers:{PRETRAINED}",
    "--op matmul(,attention)?": "--op relu",
    "--backend compile": "--backend torchscript",
    "aoti,": "",
    " --total-budget 600": "",
    "/tmp/good.yaml": "good.yaml",
    "--save fast.yaml": "--save found.yaml",
}
BRIEFLY = {
    "cpu": ONE_STEP,
    "run": ONE_STEP,
    "serve": "--budget 0.5",
    "generate": f"{ONE_STEP} --tokens 2",
    "operators": "--budget 0.01",
    "optim": "--budget 0.01",
    "activations": "--budget 0.01",
    "ab": "--budget 1",
    "bisect": "--budget 2 --threshold 50%",
    "race": "--budget 1",
    "tune": "--budget 3",
}
VERDICT_STATUSES = (0, 1, 125)  # with the last, `ab --bisect` tells git to skip a commit
CONCLUSIONS = {
    "ab": r"_latency .* paired",
    "bisect": r"_(latency|sustained) went from",
    "race": "winner",
    "tune": r"tuned for latency[\s\S]*\d [um]s",
}

NET = """\
import torch

def make(batch_size=1):
    return torch.nn.Linear(8, 8), torch.randn(batch_size, 8)
"""
TRAIN = """\
import torch

model = torch.nn.Linear(8, 8)
optimizer = torch.optim.SGD(model.parameters(), lr=0)
while True:
    model(torch.ones(8)).sum().backward()
    optimizer.step()
"""
SAVE_ONNX = """\
from onnx import parser, save
save(parser.parse_model('''<ir_version: 10, opset_import: ["": 20]>
    net (float[batch, 8] x) => (float[batch, 8] y) { y = Relu(x) }'''), "net.onnx")
"""
LLAMA = """\
architecture: llama
parameters: {layers: 1, width: 32, heads: 2, kv_heads: 1, hidden: 32, vocabulary: 64,
             positions: 1024}
inputs:
  - {shape: [batch, 8], dtype: int64, range: [0, 64]}
"""


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    return [(page.name, text) for page in PAGES for text in pattern.findall(page.read_text())]


def commands():
    """Leaves out the tutorial's, which test_tutorial.py runs in their order."""
    texts = (text for page, text in blocks("sh") if page != "tutorial.md")
    lines = (line.partition(" #")[0].strip() for text in texts for line in text.splitlines())
    found = (re.match(r"(?:scripts/|build/bin/|git bisect run )?(userbench .*)", x) for x in lines)
    return sorted({command[1] for command in found if command})


def marked(lines, slow):
    return [pytest.param(x, marks=[pytest.mark.slow] if re.search(slow, x) else []) for x in lines]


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
    unlisted = [page.name for page in PAGES if page.name not in readme]
    assert unlisted == ["README.md", "architecture.md"]  # the second is for contributors
    assert "docs/architecture.md" in (ROOT / "CONTRIBUTING.md").read_text()


def test_the_flag_reference_is_current(userbench):
    page = flag_reference.render(userbench("--man").stdout)
    fix = "run: scripts/userbench --man | python3 scripts/flag_reference.py > docs/flags.md"
    assert (ROOT / "docs/flags.md").read_text() == page, fix
    assert "| `-m, --model LIST` |" in page


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A folder with the files that the pages speak of."""
    user = Userbench(tmp_path_factory.mktemp("reader"))
    folder = user.folder
    for name in ("scripts", "examples"):
        (folder / name).symlink_to(ROOT / name)
    for name in ("old", "new", "net", "my_net", "good", "resnet18", "resnet50", "hf_Bert"):
        user.model(name)
    user.write("fast.yaml", "model: resnet50.yaml\n")
    user.write("small.yaml", "model: [old.yaml, new.yaml, net.yaml, good.yaml]\n")
    user.write("net.py", NET)
    user.write("train.py", TRAIN)
    user.write("llama.yaml", LLAMA)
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
    user(f"{run} --profile --json results/cpu/metrics-20260131020000.json")
    return user


@pytest.fixture
def copy_of_reader(reader, userbench):
    shutil.copytree(reader.folder, userbench.folder, symlinks=True, dirs_exist_ok=True)
    return userbench


def run_in_shell(user, line, statuses=(0,)):
    worker = str(BIN / "userbench-worker")
    variables = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "old": worker, "new": worker}
    done = subprocess.run(
        ["bash", "-c", line], cwd=user.folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode in statuses, done.stdout + done.stderr
    return done.stdout


def save_small_language_model(folder):
    """Writes a Hugging Face folder. transformers takes seconds to import, and few tests need it."""
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)


@pytest.mark.parametrize("command", marked(commands(), slow=f"{SLOW.pattern}|{PRETRAINED}"))
def test_a_command_works(copy_of_reader, command):
    user = copy_of_reader
    if PRETRAINED in command:
        save_small_language_model(user.folder / PRETRAINED)
    line = LONG.sub(r"\1 --dryrun", command).replace("/tmp/good.yaml", "good.yaml")
    line = line.replace("userbench doctor", "userbench doctor --no-save --budget 1 -m tiny.yaml")
    line = line.replace("--try", "--try --budget 1")
    if "--ack" in line:
        shutil.rmtree(user.folder / "results")
        write_nights(user, noisy([40] * 9 + [60] * 4), folder="results/cpu")
        (change,) = user.json("history results", status=1)["changes"]
        line = re.sub(r"--ack \w+", f"--ack {change['id']}", line)
    may_find_a_change = re.search("compare|history", line)
    run_in_shell(user, line, (0, 1) if may_find_a_change else (0,))


def on_small_models(command):
    line = BUILT_IN.sub(r"\1.yaml", command)
    for large, small in SMALLER.items():
        line = re.sub(large, small, line)
    if "onnxruntime" in line:
        line = line.replace("resnet50.yaml", "net.py:make")  # only a Python model can be exported
    if re.search(r"\.py:|transformers:", line):
        # Python is slow to start, so a list keeps its last value.
        line = re.sub(r"\b\d+,", "", line)
    if "run generate" in line and PRETRAINED not in line:
        line += " -m llama.yaml"
    if line.startswith("userbench race") and not re.search("--backend| -- ", line):
        line += " --backend torchscript"  # compiling would take minutes
    return line


def measuring_commands():
    """Leaves out what needs a Slurm or minutes of Valgrind, which other tests set up."""
    elsewhere = re.compile("--slurm|--callgrind|instruction-count")
    return [x for x in commands() if LONG.match(x) and not elsewhere.search(x)]


@pytest.mark.slow
@pytest.mark.parametrize("command", measuring_commands())
def test_a_command_measures_a_small_model(copy_of_reader, onnx_python, command):
    user = copy_of_reader
    kind = LONG.match(command)[2]
    line = on_small_models(command)
    if PRETRAINED in line:
        save_small_language_model(user.folder / PRETRAINED)
    if "net.onnx" in line:
        subprocess.run([onnx_python, "-c", SAVE_ONNX], cwd=user.folder, check=True)
    if "onnxruntime" in line:
        line += f" --python {onnx_python}"
    if "--resume" not in line:
        flags, mark, command = line.partition(" -- ")
        line = f"{flags} {BRIEFLY[kind]}{mark}{command}"
    if kind in CONCLUSIONS:
        assert re.search(CONCLUSIONS[kind], run_in_shell(user, line, VERDICT_STATUSES))
    else:
        run_in_shell(user, line)
        assert {case["status"] for case in user.json("show latest")["cases"]} == {"ok"}


@pytest.mark.parametrize(("page", "text"), blocks("yaml"), ids=lambda value: value.split()[0])
def test_a_yaml_file_loads(copy_of_reader, page, text):
    if page == "ci.md":
        given = yaml.safe_load(text)["jobs"]["speed"]["steps"][-1]["with"]
        assert given.keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
        assert copy_of_reader(f"ab --dryrun {given['flags']}").stdout
        return
    copy_of_reader.write("shown.yaml", text)
    uses = {
        "ab.md": "compare old.json old.json --policy shown.yaml",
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
