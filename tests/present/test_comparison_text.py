"""A comparison in the terminal and in Markdown."""

import json

import pytest
from nights import profile
from saved_runs import compare, summary, torchbench


def test_markdown_keeps_names_as_text(userbench):
    name = "a|b`<img>\n@all_latency"
    compare(
        userbench, torchbench({name: 10}), torchbench({name: 20}), "--markdown out.md", status=1
    )
    markdown = (userbench.folder / "out.md").read_text()
    assert "**Verdict: regressed**" in markdown
    assert "| `a\\|b'<img>?@all_latency` | 10.0 ms | 20.0 ms | 2.00x |" in markdown
    printed = userbench("compare control/00.json treatment/00.json --markdown", status=1).stdout
    assert printed == markdown


def test_markdown_fits_a_comment_and_keeps_the_worst_rows(userbench):
    for name, last in (("old", 10), ("new", 20)):
        metrics = {f"model{n:04}-eval_latency": 10 for n in range(3000)} | {"z-eval_latency": last}
        summary = {"name": "cpu", "environ": {"pytorch_git_version": "0"}, "metrics": metrics}
        userbench.write(f"{name}.json", json.dumps(summary))
    text = userbench("compare old.json new.json --markdown", status=1).stdout
    assert 50_000 < len(text) < 65_000
    assert "z-eval_latency" in text and text.count("<details>") == text.count("</details>") == 1
    assert "cut to fit a comment" in text.splitlines()[-1]


@pytest.mark.parametrize("flag", ["", "--markdown"])
@pytest.mark.parametrize("stall_ms", [0, 30])
def test_causes_far_larger_than_the_change_get_a_warning(userbench, stall_ms, flag):
    before = {"ms": 10, "profile": profile(pool=5, head=5)}
    after = {"ms": 30, "profile": profile(pool=25, head=5 + stall_ms)}
    compare(userbench, summary("1", {"a-eval": before}), summary("2", {"a-eval": after}), status=1)
    text = userbench(f"compare control treatment {flag}", status=1).stdout
    assert ("a stall" in text) == (stall_ms > 0)
    assert text.count("regressed (not counted)") == 1  # the throughput only restates the latency
