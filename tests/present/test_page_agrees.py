"""The dashboard gives the figures that the command line gives."""

import itertools
import re

import pytest
from nights import file_of, noisy, profile, write_night
from support import QUICK, shared_data

pytestmark = pytest.mark.slow


def cells_of(line):
    return re.split(r"\s{2,}", line.strip())


def filled(row):
    return [cell.strip() for cell in row if cell]


def write_eventful_nights(userbench):
    """A layer widens, a setting changes, a profile drops events, and then a case fails."""
    for night, ms in enumerate(noisy([40, 40, 50, 50, 50], 0.002)):
        layers = profile(addmm=ms - 10, relu=10) | {"dropped_events": 7 * (night == 3)}
        for row, module in zip(layers["rows"], ("layers.4", "layers.5"), strict=True):
            row |= {"module": module, "phase": "forward"}
        cases = {"ranker": {"ms": ms, "profile": layers, "workload": f"w{night > 1}"}}
        cases["eye"] = {"ms": 9, "settings": {"image": 224 if night < 2 else 1}}
        cases["flaky"] = 3 if night < 4 else {"status": "failed", "error": "out of memory"}
        write_night(userbench, night, cases)


def test_any_two_runs_compare_as_on_the_command_line(page, userbench):
    write_eventful_nights(userbench)
    userbench("report tree")
    page.open(userbench.folder / "report", view="runs")
    keys = [link.get_dom_attribute("href").split("=")[1] for link in page.all("tbody a")][::-1]
    verdicts, modules = set(), set()
    for a, b in itertools.combinations(range(5), 2):
        command = f"compare tree/cpu/{file_of(a)} tree/cpu/{file_of(b)}"
        rows = userbench.json(command, status=None)["rows"]
        printed = [cells_of(line) for line in userbench(command, status=None).stdout.splitlines()]
        page.open(userbench.folder / "report", a=keys[b], b=keys[a])
        shown = {cells[0]: cells for cells in page.rows("metrics")}
        assert len(shown) == len(rows)
        for row in rows:
            (cells,) = (
                shown[name] for name in shown if name == row["metric"] + (row["note"] or "")
            )
            assert cells[5] == row["verdict"] + (" (not counted)" if row["derived"] else "")
            assert filled([row["metric"], *cells[1:]]) in printed
            if row["ratio"] is not None:
                assert float(cells[3][:-1]) == pytest.approx(100 * row["ratio"] - 100, abs=0.06)
            verdicts.add(row["verdict"])
        causes = [cause for row in rows for cause in row["causes"]]
        assert page.column("causes") == [cause["name"] for cause in causes]
        if causes:
            assert all(filled(cause) in printed for cause in page.rows("causes"))
        modules |= {cause["module"] for cause in causes}
        if a < 2 <= b:
            assert "image: 224 -> 1" in page.text() and "definition changed" in page.text()
    assert {"regressed", "unchanged", "failed"} <= verdicts and "layers.4" in modules


@pytest.mark.parametrize(
    "flags", ["--profile-flops --profile-memory --repeats 3", "--max-events 200"]
)
def test_a_cases_figures_are_those_of_its_profile_and_its_run(page, userbench, flags):
    done = userbench(f"run cpu -m tiny.yaml -t train {QUICK} --group-by module {flags}")
    userbench("report results")
    page.open(userbench.folder / "report")
    page.click("tbody a", "tiny-train")
    while page.all(".more button"):
        page.click(".more button")

    tree, operators = (
        (userbench.case_folder("tiny-train") / "profile.txt").read_text().split("\n\n")
    )
    layers = [cells_of(line) for line in tree.splitlines()[1:] if "%" in line]
    assert [filled(row) for row in page.rows("layers")] == layers
    lines = operators.splitlines()
    end = next(index for index, line in enumerate(lines) if line.startswith("Self CPU time total"))
    assert [filled(row)[1:7] for row in page.rows("operators")] == [
        cells_of(line)[1:7] for line in lines[3 : end - 1]
    ]
    assert all(note in page.text() for note in lines[end + 1 :])
    figures = next(line for line in done.stdout.splitlines() if line.startswith("tiny-train  "))
    assert page.texts(".tiles dd")[1:] == cells_of(figures)[1:]


def test_a_filter_gives_one_count_of_cases(page, userbench):
    write_eventful_nights(userbench)
    userbench("report tree --metric 'ranker-eval*'")
    page.open(userbench.folder / "report", view="runs")
    assert set(page.column("runs", 4)) == {"1"}
    page.click("tbody a")
    assert page.column("cases") == ["ranker-eval"]


def test_a_gpus_time_is_shown_by_layer(page, userbench):
    real = shared_data("gpu/bert_train_with_stack.json.gz")
    table = userbench.json(f"trace table {real} --group-by module")
    write_night(userbench, 0, {"bert": {"ms": 46, "profile": table}})
    userbench("report tree")
    page.open(userbench.folder / "report", view="runs")
    run = page.all("tbody a")[0].get_dom_attribute("href").split("=")[1]
    page.open(userbench.folder / "report", run=run, case="bert-eval")
    printed = userbench(f"trace table {real} --group-by module").stdout.splitlines()
    assert filled(page.rows('"GPU layers"')[0]) == cells_of(printed[2])
    assert "aten::mm" in page.rows("kernels")[0]
