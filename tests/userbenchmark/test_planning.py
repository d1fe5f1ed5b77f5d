"""From flags and YAML to cases, and the errors on the way."""

import pytest
from support import TINY_MODEL, shared_data


def plan(userbench, arguments):
    cases = userbench.json(f"run cpu {arguments} --dryrun")["cases"]
    assert not (userbench.folder / "results").exists()
    return {case["id"]: case for case in cases}


def batch_sizes(userbench, arguments):
    return {key: case["settings"]["batch_size"] for key, case in plan(userbench, arguments).items()}


def test_default_batch_sizes_are_torchbenchs(userbench):
    assert batch_sizes(userbench, "-t eval,train --filter 'resne*'") == {
        "resnet18-eval": 8,
        "resnet18-train": 16,
        "resnet50-eval": 32,
        "resnet50-train": 32,
        "resnet152-eval": 32,
        "resnet152-train": 32,
        "resnext50_32x4d-eval": 8,
        "resnext50_32x4d-train": 8,
    }


def test_lists_form_a_matrix_and_name_the_cases(userbench):
    flags = "-m resnet18,resnet50 -t train,eval --threads 2,1 -b 1,8"
    assert len(plan(userbench, flags)) == 16
    assert list(plan(userbench, f"{flags} --filter '*50-eval*' --skip '*=8*'")) == [
        "resnet50-eval-batch_size=1-threads=2",
        "resnet50-eval-batch_size=1-threads=1",
    ]


def test_named_dimensions_are_settings_of_the_models_that_have_them(userbench):
    cases = plan(userbench, "-m hf_GPT2,resnet18 -b 1,2 --dim seq=32,128 --filter '*size=1*'")
    assert list(cases) == [
        "hf_GPT2-eval-batch_size=1-seq=32",
        "hf_GPT2-eval-batch_size=1-seq=128",
        "resnet18-eval-batch_size=1",
    ]
    assert cases["hf_GPT2-eval-batch_size=1-seq=32"]["command"].endswith("--dim seq=32")
    defaults = plan(userbench, "-m hf_GPT2 -t eval,train").values()
    assert [case["settings"]["seq"] for case in defaults] == [256, 512]
    userbench.write("s.yaml", "model: resnet18\ndim: {image: [32, 64]}\n")
    assert list(plan(userbench, "-c s.yaml")) == [
        "resnet18-eval-image=32",
        "resnet18-eval-image=64",
    ]


def test_the_workload_hash_is_stable_and_follows_the_model(userbench):
    assert plan(userbench, "-m resnet50")["resnet50-eval"]["workload"] == "8e99301a38bb51a7"
    userbench.model("renamed")
    userbench.model("other", channels=1)
    tiny, renamed, other = plan(userbench, "-m tiny.yaml,renamed.yaml,other.yaml").values()
    assert tiny["workload"] == renamed["workload"] != other["workload"]


def test_torchbench_config(userbench):
    text = "test: train\nmodel: resnet18, resnet50\nbatch_size: 4\nextra_args: --precision fp32\n"
    userbench.write("suite.yaml", text)
    assert batch_sizes(userbench, "-c suite.yaml") == {"resnet18-train": 4, "resnet50-train": 4}


SUITE = """\
batch_size: 2
niter: 9
extra_args:
models:
  ../tiny.yaml:
  resnet18: {batch_size: [1, 4], extra_args: --niter 5}
"""


def test_flags_override_a_models_settings_which_override_the_files(userbench):
    userbench.write("suites/s.yaml", SUITE)
    cases = plan(userbench, "-c suites/s.yaml")
    assert list(cases) == ["tiny-eval", "resnet18-eval-batch_size=1", "resnet18-eval-batch_size=4"]
    assert [case["command"][-9:] for case in cases.values()] == ["--niter 9", *["--niter 5"] * 2]
    (case,) = plan(userbench, "-c suites/s.yaml -m resnet18 -b 7").values()
    assert (case["id"], case["settings"]["batch_size"]) == ("resnet18-eval", 7)
    assert case["command"].endswith("--niter 5")


def test_variables_and_tags_of_a_flag_add_to_the_files(userbench):
    userbench.write(
        "s.yaml", "model: resnet18\nenv: {OMP_NUM_THREADS: 7}\ntag: {a: 1, b: 1}\nprofile: no"
    )
    summary = userbench.json("run cpu -c s.yaml --env X=1 --tag b=2 --profile-iters 0 --dryrun")
    assert summary["environ"]["tags"] == {"a": "1", "b": "2"}
    assert "--threads 7 --profile --profile-iters 0" in summary["cases"][0]["command"]


def test_a_models_settings_build_on_the_files_and_stay_its_own(userbench):
    userbench.write("copy.yaml", TINY_MODEL.format(name="resnet18", channels=3))
    models = "resnet18: {fuser: fuser3}, copy.yaml: {batch_size: 3}"
    userbench.write("s.yaml", f"backend: torchscript\nmodels: {{{models}}}\n")
    settings = plan(userbench, "-c s.yaml -m resnet18")["resnet18-eval"]["settings"]
    assert (settings["batch_size"], settings["fuser"]) == (8, "fuser3")


def test_groups_run_each_model_once_for_each_subgroup(userbench):
    groups = "g: {extra_args: -b 3, subgroup: [{extra_args: --threads 1}, {threads: 2}]}"
    userbench.write("s.yaml", f"model: resnet18\ntest_group:\n  {groups}\n")
    expected = {"resnet18-eval-threads=1": 3, "resnet18-eval-threads=2": 3}
    assert batch_sizes(userbench, "-c s.yaml") == expected


def test_a_shipped_config_is_found_from_any_folder(userbench):
    assert plan(userbench, "-c smoke.yaml") == plan(userbench, "-c configs/smoke.yaml")
    assert "resnet18-train" in plan(userbench, "-c smoke")


def test_group_bench_config_is_refused_for_its_device_and_model(userbench):
    config = shared_data("torchbench/group_bench_bmm.yaml")
    errors = userbench(f"run cpu -c {config}", status=2).stderr
    assert "yaml:2: model: unknown model 'test_module'" in errors
    assert "yaml:4: device: a GPU needs the Python engine" in errors
    assert "unknown key" not in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu cpu", "did you mean 'run'?"),
        ("run gpu", "did you mean 'cuda'?"),
        ("run activations", "needs its --plugin"),
        ("run --model resnet50", "name a suite before the flags"),
        ("run cpu -m tiny.yaml,resnet05", "did you mean 'resnet50'?"),
        ("run cpu --proflie", "did you mean '--profile'?"),
        ("run cpu -m resnet18 resnet50", "lists take commas"),
        ("run cpu -t trian", "did you mean 'train'?"),
        ("run cpu --metrics latency", "did you mean 'latencies'?"),
        ("run cpu --sort-by self_cpu_time", "did you mean 'self_cpu_time_total'?"),
        ("run cpu --niter 0", "--niter: expected a whole number from 1 up"),
        ("run cpu -b 1.5", "--batch-size: expected a whole number"),
        ("run cpu --budget nan", "--budget: expected seconds"),
        ("run cpu --profile-iters 7-5", "such as 0,5-7"),
        ("run cpu -m hf_Bert --dim sqe=4", "did you mean 'seq'?"),
        ("run cpu -m hf_Bert --dim seq=0", "--dim: expected a whole number"),
        ("run cpu -d cpu,cuda", "give one device"),
        ("run cpu --num-batch 2", "always one batch"),
        ("run cpu -m resnet18 -b 2,2", "two cases have the id 'resnet18-eval-batch_size=2'"),
        ("run cpu -m resnet18 --filter resnet18", "a whole id: resnet18-eval"),
        ("run cpu -c smoek", "did you mean 'smoke'?"),
        ("run cpu --worker nowhere", "not an executable file"),
        ("run cpu --env NAME", "expected KEY=VALUE"),
        ("run cpu --in-process --repeats 2", "fresh processes"),
        ("run cpu --results tiny.yaml/below", "name a writable folder with --results"),
        ("run cpu -o /proc/run", "name a writable folder with -o"),
        ("run cpu --json /proc/out.json", "--json: cannot write /proc/out.json"),
        ("run cpu -m tiny.yaml --json tiny.yaml", "which this command reads"),
        ("run cpu -c tiny.yaml", "this is a model, not a suite"),
        ("show absent.json", "cannot read absent.json"),
        ("show tiny.yaml", "tiny.yaml: not valid JSON"),
    ],
)
def test_bad_flags_stop_before_anything_runs(userbench, arguments, message):
    done = userbench(arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert not userbench.summaries()


def test_every_mistake_of_a_suite_is_reported_with_its_line(userbench):
    text = (
        "model:\n  - resnet18\n  - resnet5\nnitr: 3\nmodels:\n  resnet18: {json: x, threads: 0}\n"
    )
    userbench.write("s.yaml", text + "extra_args: --budgte 3\n")
    assert sorted(userbench("run cpu -c s.yaml", status=2).stderr.splitlines()) == [
        "error: s.yaml:3: model: unknown model 'resnet5'; did you mean 'resnet50'?",
        "error: s.yaml:4: unknown key 'nitr'; did you mean 'niter'?",
        "error: s.yaml:6: json: cannot be set here; move it to the top of the file",
        "error: s.yaml:6: threads: expected a whole number from 1 up, not '0'",
        "error: s.yaml:7: extra_args: unknown flag '--budgte'; did you mean '--budget'?",
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("name: m", "name: ../m", "m.yaml:1: name: '../m' cannot name a folder"),
        ("resnet", "resent", "m.yaml:2: architecture: unknown architecture 'resent'; did you"),
        ("width", "widht", "m.yaml:3: unknown key 'widht'; did you mean 'width'?"),
        ("[batch", "[bacth", "m.yaml:5: shape: unknown dimension 'bacth'; did you mean 'batch'?"),
        ("[batch", "[1", "m.yaml:4: inputs: no shape has a 'batch' dimension"),
        (", 16, 16]", "]", "m.yaml:5: inputs: resnet takes a shape of 4 sizes"),
        ("16]}", "16], range: [1, 1]}", "m.yaml:5: range: the second number is excluded"),
        ("resnet", "vgg", "m.yaml:3: unknown key 'width'"),
        ("classes: 5", "groups: 2", "m.yaml:3: groups: is for 'block: bottleneck'"),
        ("name: m", "dims: {seq: 4}", "m.yaml:1: seq: no input's shape uses it"),
        ("name: m", "dims: {seq: {train: 4}}", "m.yaml:1: seq: expected a size for both"),
        ("eval: 2", "eval: -2", "m.yaml:6: eval: expected a whole number from 1 up"),
    ],
)
def test_a_mistake_in_a_model_is_reported_with_its_line(userbench, right, wrong, message):
    userbench.write("m.yaml", TINY_MODEL.format(name="m", channels=3).replace(right, wrong))
    assert message in userbench("run cpu -m m.yaml", status=2).stderr
