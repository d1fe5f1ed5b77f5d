"""`run generate`, against transformers."""

import json
import os
import re
import subprocess

import pytest
import torch
import transformers
from support import BIN, ONE_STEP, load

SMALL = """\
name: small
architecture: llama
parameters:
  {layers: 2, width: 64, heads: 4, kv_heads: 2, hidden: 96, vocabulary: 200, positions: 64}
inputs:
  - {shape: [batch, 8], dtype: int64, range: [0, 200]}
"""
LLAMA = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 200}
LLAMA |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
SCALING = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
SCALING |= {"original_max_position_embeddings": 32, "rope_theta": 500.0}
CONFIGS = {
    "tied": ("llama", LLAMA | {"tie_word_embeddings": True}),
    "scaled": ("llama", LLAMA | {"rope_parameters": SCALING, "rms_norm_eps": 1e-3}),
    "gpt2": ("gpt2", {"n_embd": 64, "n_layer": 2, "n_head": 4, "vocab_size": 200}),
}
SHORT = "--prompt 12 --tokens 5 --threads 1"


@pytest.fixture(autouse=True)
def saved_peaks(userbench, cache):
    """Spares each run the two seconds in which it would measure them."""
    machine = userbench.json("run cpu -m tiny.yaml --dryrun")["environ"]["machine"]
    limits = {"gflops_per_s": 100, "gb_per_s": 10}
    peaks = {"threads": 1, "one_thread": limits, "all_threads": limits}
    (cache / f"peaks-{machine}.json").write_text(json.dumps(peaks))
    userbench.write("small.yaml", SMALL)


def pretrained(userbench, name, shard_size="1GB"):
    kind, options = CONFIGS.get(name, (name, LLAMA))
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **options)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(userbench.folder / name, max_shard_size=shard_size)
    return model


def native_logits(userbench, flags):
    """Runs the case with a worker that passes every request on, and then asks for its outputs."""
    script = f'''#!/bin/sh
        {{ tee requests <&3; }} | "{BIN}/userbench-worker" --serve 3<&0\n'''
    userbench.write("spy", script).chmod(0o755)
    userbench(f"run generate {flags} {ONE_STEP} --worker spy")
    lines = (userbench.folder / "requests").read_text().splitlines()[:-1]
    done = subprocess.run(
        ["sh", "-c", f'"{BIN}/userbench-worker" --serve 3<&0 4>&1 >&2'],
        input="\n".join([*lines, '{"op": "outputs"}', ""]),
        capture_output=True,
        text=True,
        env=os.environ,
        check=True,
    )
    outputs = json.loads(done.stdout.splitlines()[-1])["outputs"]
    return [torch.tensor(each["values"]).view(each["shape"]) for each in outputs]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shard_size"), [("tied", "1GB"), ("scaled", "50KB"), ("gpt2", "1GB")]
)
def test_logits_equal_transformers_in_prefill_and_in_cached_decode(userbench, name, shard_size):
    model = pretrained(userbench, name, shard_size)
    prefill, decode = native_logits(userbench, f"--weights {name} -b 2 {SHORT}")
    torch.manual_seed(1338)
    with torch.no_grad():
        expected = model(torch.randint(200, (2, 16))).logits
    assert expected.std() > 0.1
    torch.testing.assert_close(prefill, expected[:, 11], atol=1e-4, rtol=0)
    torch.testing.assert_close(decode, expected[:, 15], atol=1e-4, rtol=0)


@pytest.mark.slow
def test_rope_scaling_beside_rope_parameters_counts_as_in_from_pretrained(userbench):
    pretrained(userbench, "llama")
    config = userbench.folder / "llama/config.json"
    config.write_text(json.dumps(load(config) | {"rope_scaling": SCALING}))
    prefill, _ = native_logits(userbench, f"--weights llama -b 2 {SHORT}")
    model = transformers.AutoModelForCausalLM.from_pretrained(config.parent)
    torch.manual_seed(1338)
    expected = model(torch.randint(200, (2, 16))).logits[:, 11].detach()
    torch.testing.assert_close(prefill, expected, atol=1e-4, rtol=0)


def test_each_phase_has_its_figures_its_limit_and_its_layers(userbench):
    flags = "--prompt 12 --tokens 5 -b 2 --threads 1 --nwarmup 1 --niter 1 --group-by module"
    done = userbench(f"run generate -m small.yaml {flags} --json out.json")
    summary = load(userbench.folder / "out.json")
    own = {key.removeprefix("small-eval_"): value for key, value in summary["metrics"].items()}
    assert list(own)[:5] == ["decode", "prefill", "ttft", "itl_p50", "itl_p99"]
    assert own["prefill"] == pytest.approx(2 * 12 * 1e3 / own["ttft"])
    assert own["cache"] * 1e9 == pytest.approx(2 * 2 * (2 * 2 * 16 * 16) * 4)
    profile = summary["cases"][0]["profile"]
    heads = [
        row for row in profile["rows"] if row["module"] == "lm_head" and "linear" in row["name"]
    ]
    assert {row["phase"]: row["calls"] for row in heads} == {"prefill": 3, "decode": 12}
    assert "Prefill" in done.stdout and "of the machine's memory bandwidth" in done.stdout


@pytest.mark.slow
def test_a_race_of_precisions_knows_their_errors(userbench):
    flags = f"-m small.yaml --precision fp32,bf16,int8 {SHORT} --budget 1"
    race = userbench.json(f"race --suite generate {flags}")
    errors = {entry["settings"]["precision"]: entry["output_error"] for entry in race["entries"]}
    assert errors["fp32"] == 0 and 1e-4 < errors["bf16"] < 0.1 and 1e-4 < errors["int8"] < 0.1
    assert race["quantity"] == "decode"


@pytest.mark.slow
@pytest.mark.early
def test_the_python_engine_computes_the_same(userbench):
    flags = f"-m small.yaml {SHORT} --treatment='--engine python' --require-same-output --budget 1"
    row = userbench.json(f"ab --suite generate {flags}", status=None)["rows"][0]
    assert (row["metric"], row["ratio"] < 1) == ("small-eval_decode", True)


@pytest.mark.slow
def test_another_family_runs_in_python_and_what_cannot_generate_says_why(userbench):
    pretrained(userbench, "qwen2")
    summary = userbench.json(
        f"run generate --weights qwen2 --precision fp32,int8 {SHORT} {ONE_STEP}"
    )
    full, small = (x for key, x in summary["metrics"].items() if key.endswith("_weights"))
    assert small < full / 2
    assert summary["metrics"]["qwen2-eval-precision=fp32_cache"] * 1e9 == pytest.approx(8192)
    assert (
        "past its context"
        in userbench("run generate --weights qwen2 --prompt 99999", status=3).stdout
    )
    userbench.write("net.py", "import torch\ndef make(): return torch.nn.Linear(2, 2)\n")
    assert "cannot generate" in userbench("run generate -m net.py:make", status=3).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m resnet18", "cannot generate"),
        ("-m hf_Bert", "cannot generate"),
        ("-m small.yaml --prompt 8,60 --tokens 5", "past the context of small, which is 64"),
        ("-m odd", "as --weights odd"),
        ("-m net.pt", "cannot generate"),
        ("--tokens 1", "--tokens"),
        ("--precision amp", "use bf16"),
        ("--weights .", "has no config.json"),
        ("--weights odd", 'its hidden_act is "gelu"; use --model transformers:odd'),
    ],
)
def test_bad_input(userbench, flags, message):
    config = LLAMA | {"model_type": "llama", "hidden_act": "gelu"}
    userbench.write("odd/config.json", json.dumps(config))
    assert message in userbench(f"run generate {flags}", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("key", ["num_experts_per_tok", "top_k_experts"])
def test_a_mixture_counts_the_experts_that_a_token_goes_through(userbench, key):
    sizes = LLAMA | {"intermediate_size": 4096, "num_local_experts": 4, "num_experts_per_tok": 2}
    userbench.write(
        "moe.py",
        f"""import transformers
def make():
    model = transformers.MixtralForCausalLM(transformers.MixtralConfig(**{sizes}))
    vars(model.config).update({{"num_experts_per_tok": None, "{key}": 2}})
    return model
""",
    )
    summary = userbench.json(f"run generate -m moe.py:make {SHORT} {ONE_STEP}")
    (rate,) = re.findall(r"Prefill computes (\S+) GFLOP/s", " ".join(summary["cases"][0]["notes"]))
    expert_flops = 2 * 12 * (2 * 2 * 3 * 64 * 4096)
    seconds = summary["metrics"]["moe.make-eval_ttft"] / 1e3
    assert float(rate) * 1e9 * seconds == pytest.approx(expert_flops, rel=0.03)


def test_the_packed_linear_layers_have_their_flops(userbench):
    (case,) = userbench.json(f"run generate -m small.yaml {SHORT} {ONE_STEP} --profile-flops")[
        "cases"
    ]
    rows = [row for row in case["profile"]["rows"] if row["name"] == "mkldnn::_linear_pointwise"]
    head = sum(row["flops"] for row in rows if row["module"] == "lm_head")
    assert head == len(case["profile"]["steps"]) * 5 * 2 * 64 * 200
    assert all(
        not finding["fix"]
        for finding in userbench.json("explain latest")["findings"]
        if finding["kind"] == "tiny_operators"
    )


@pytest.mark.slow
def test_compiled_decoding_with_a_static_cache_computes_the_same(userbench):
    sides = "--treatment='--backend compile' --require-same-output --threshold 90000%"
    pretrained(userbench, "qwen2")
    userbench(f"ab --suite generate --weights qwen2 {SHORT} {sides} --budget 0.1")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gpt_neox", "mixtral"])
def test_a_folder_whose_names_transformers_changes_as_it_loads(userbench, kind):
    config = transformers.AutoConfig.for_model(kind, **LLAMA)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(userbench.folder / "saved")
    userbench(f"run generate --weights saved {SHORT} --niter 1")

    source = f"""\
import torch, transformers

def make():
    model = transformers.{type(model).__name__}(transformers.AutoConfig.from_pretrained("saved"))
    model.register_forward_hook(lambda *_: torch.save(model.state_dict(), "loaded.pt"))
    return model, dict(input_ids=torch.ones(1, 4, dtype=torch.int64), use_cache=False)
"""
    userbench.write("net.py", source)
    userbench(f"run cpu -m net.py:make --weights saved {ONE_STEP}")
    torch.testing.assert_close(torch.load(userbench.folder / "loaded.pt"), model.state_dict())
