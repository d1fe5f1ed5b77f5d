"""A run with many cases does not rewrite its summary after each, and still loses none."""

from support import wait_until


def test_a_killed_large_run_keeps_every_finished_case(userbench):
    # Thousands of pending cases make the summary large. Only those before the hang take any time.
    for name in ("quick", "hangs", "later"):
        userbench.model(name)
    sizes = {"quick": 30, "hangs": 1, "later": 3000}
    models = "".join(
        f"  {name}.yaml: {{batch_size: {list(range(1, count + 1))}}}\n"
        for name, count in sizes.items()
    )
    userbench.write("large.yaml", f"nwarmup: 0\nniter: 1\nmodels:\n{models}")
    run = userbench.start(f"run cpu -c large.yaml --worker {userbench.scripted_worker()}")
    wait_until(lambda: list(userbench.folder.glob("results/cpu/*/hangs-*")))
    run.kill()
    run.wait()

    (summary,) = userbench.summaries()
    result = userbench.json(f"show {summary}")
    assert [case["status"] for case in result["cases"]] == ["ok"] * 30 + ["pending"] * 3001
    assert len(result["metrics"]) == 2 * 30
    assert userbench.json("history results", status=3)["series"] == 2 * 30

    userbench.write("healed", "")
    resumed = userbench("run cpu --resume latest --skip 'later*'", status=3)
    assert "1 of its 3031 cases to run" in resumed.stderr
    assert userbench.statuses() == ["ok"] * 31 + ["pending"] * 3000
    assert list(userbench.folder.glob("results/cpu/*.journal")) == []
