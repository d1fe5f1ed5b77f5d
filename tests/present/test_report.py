"""The dashboard, in a real browser."""

import json

import pytest
from nights import HOSTILE, commit_of, noisy, profile, write_night, write_nights
from selenium.webdriver import Keys
from support import Userbench, shared_data, wait_until

pytestmark = pytest.mark.slow


def on(*places):
    return pytest.mark.parametrize("page", places, indirect=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Twenty nights. In the last five, one model is slower and one faster; then one fails."""
    userbench = Userbench(tmp_path_factory.mktemp("site"))
    for night, (slow, fast) in enumerate(
        zip(noisy([40] * 15 + [50] * 5, 0.002), [9] * 15 + [6] * 5, strict=True)
    ):
        cases = {"slow": {"ms": slow, "profile": profile(conv=slow - 10, relu=10)}, "fast": fast}
        cases |= {"flaky": 100 if night < 19 else {"status": "failed", "error": "out of memory"}}
        cases |= {"late": 5000} if night > 5 else {}
        write_night(userbench, night, cases, pytorch_version="2.13.0" if night < 15 else "2.14.1")
    userbench("report tree -o site")
    return userbench.folder / "site"


def test_the_overview_tells_the_news_and_sorts_and_searches(page, site):
    page.open(site)
    regressed, improved, failed = page.texts(".news")
    assert regressed.startswith("1 regressedslow-eval_latency+2") and "led by conv" in regressed
    assert f"{commit_of(14)[:10]}..{commit_of(15)[:10]}" in regressed
    assert improved.startswith("1 improvedfast-eval_latency")
    assert failed == "1 failedflaky-evalfailedout of memory"
    # Of four cases, two changed; the one that joined and the one that failed move nothing.
    score = float(next(text for text in page.texts("h2") if "Score" in text).split()[1])
    assert score == pytest.approx(100 * (1.5 / 1.25) ** (1 / 4), abs=0.7)
    assert len(page.all("tbody .sparkline")) == 8
    assert page.column("metrics")[0] == "slow-eval_latency"

    page.all("input")[0].send_keys("LATENCY")
    page.click("th button", "Latest")
    by_size = [f"{model}-eval_latency" for model in ("late", "flaky", "slow", "fast")]
    assert page.column("metrics") == by_size
    page.click("th button", "Latest")
    page.open(page.browser.current_url)
    assert page.column("metrics") == by_size[::-1]


def test_a_metric_shows_its_change_and_compares_any_two_runs(page, site):
    page.open(site)
    page.click(".news a", "slow-eval_latency")
    assert (page.text("h1"), len(page.all(".band")), len(page.all(".dot"))) == (
        "slow-eval_latency",
        1,
        20,
    )
    assert len(page.all(".change.regressed")) == 1
    assert "pytorch_version: 2.13.0 -> 2.14.1" in page.text("article")
    page.point_at(".dot", 15).perform()
    assert commit_of(15)[:10] in page.text(".tip") and "2.13.0 → 2.14.1" in page.text(".tip")

    for index in (2, 7):
        page.point_at(".dot", index).click().perform()
    page.open(page.browser.current_url)
    assert f"{commit_of(2)[:10]}..{commit_of(7)[:10]}" in page.text()
    assert page.texts(".tiles .badge") == ["unchanged"]
    page.click("section .chooser:last-child option", commit_of(18)[:10])
    assert page.texts(".tiles .badge") == ["regressed"]
    assert page.column("operators")[0] == "conv"
    page.click("a", "every metric")
    assert page.column("metrics")[0].startswith("slow-eval_")
    page.browser.back()
    wait_until(lambda: page.text("h1") == "slow-eval_latency")


def test_it_works_by_keyboard(page, site):
    page.open(site)
    for _ in range(10):
        if page.browser.switch_to.active_element.text != "slow-eval_latency":
            page.press(Keys.TAB)
    page.press(Keys.ENTER)
    page.press(Keys.TAB, Keys.TAB, Keys.HOME, Keys.RIGHT)
    assert commit_of(1)[:10] in page.text(".tip")
    page.press(Keys.ENTER, Keys.END, Keys.ENTER)
    assert f"{commit_of(1)[:10]}..{commit_of(19)[:10]}" in page.text()


def visit_every_view(page, site):
    page.open(site)
    yield
    for selector, text in [
        ("tbody a", ""),
        ("a", "every metric"),
        ("nav a", "Runs"),
        ("tbody a", ""),
        ("tbody tr:last-child a", ""),
    ]:
        page.click(selector, text)
        assert page.text("h1") != "Not in this report"
        yield


@on("chromium-server", "firefox-disk")
def test_every_view_opens_wherever_the_site_is(page, site):
    for _ in visit_every_view(page, site):
        assert "not beside this page" not in page.text()
    assert page.all(".plot .column")


@on("chromium-disk")
def test_every_view_has_a_link_and_fits_a_phone_in_either_scheme(page, site):
    page.resize(360)
    backgrounds = set()
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        for _ in visit_every_view(page, site):
            seen = page.text()
            page.open(page.browser.current_url)
            assert page.text() == seen
            assert page.browser.execute_script("return document.documentElement.scrollWidth") <= 360
        backgrounds.add(page.all("body")[0].value_of_css_property("background-color"))
    assert len(backgrounds) == 2
    page.open(site)
    shown = [heading.text for heading in page.all("th") if heading.is_displayed()]
    assert shown == ["Metric", "Change", "State"]
    page.open(site, run="gone")
    assert page.text("h1") == "Not in this report"


def test_hostile_names_stay_text(page, userbench):
    for night, ms in enumerate(noisy([40] * 9 + [80] * 4)):
        rows = profile(**{HOSTILE: ms, "__proto__": 1}) | {"modules": {HOSTILE: HOSTILE}}
        rows["rows"][0] |= {"module": HOSTILE, "phase": HOSTILE}
        case = {"ms": ms, "profile": rows, "warnings": [HOSTILE], "error": "<!--<script>"}
        labels = {"machine": HOSTILE, "commit": HOSTILE, "tags": {HOSTILE: HOSTILE}}
        write_night(userbench, night, {HOSTILE: case}, **labels, **{HOSTILE: f"{night}{HOSTILE}"})
    userbench("report tree")
    for _ in visit_every_view(page, userbench.folder / "report"):
        assert HOSTILE[:60] in page.text()
        assert not page.all("img")
    assert page.text("h1") == f"{HOSTILE}-eval"
    assert page.column("operators")[0].startswith(HOSTILE[:40])
    assert page.column("operators")[1] == "__proto__"


@on("chromium-server")
def test_one_real_result_shows_its_steps_operators_modules_and_trace(page, userbench):
    userbench("run cpu -m tiny.yaml -t train --nwarmup 1 --niter 25 --threads 1 --group-by module")
    (case,) = userbench.summary()["cases"]
    userbench(f"report {userbench.summaries()[0]} -o site")
    page.open(userbench.folder / "site")
    assert len(page.column("metrics")) == 4
    page.click("tbody a", "tiny-train")
    assert sum(int(text.split()[0]) for text in page.texts(".column title")) == 25

    page.click("section:has([aria-label=operators]) th button", "# of Calls")
    calls = list(map(int, page.column("operators", 7)))
    assert calls == sorted(calls, reverse=True)
    assert calls[0] == max(row["calls"] for row in case["profile"]["rows"])

    assert page.texts(".flame .phase") == ["forward", "backward", "optimizer"]
    page.click(".flame .phase", "forward")
    assert page.texts(".flame .phase") == ["forward"]
    assert "conv1" in page.text(".flame")
    page.press(Keys.ESCAPE)
    assert len(page.all(".flame .phase")) == 3

    trace = (userbench.case_folder("tiny-train") / "trace/trace.json").read_bytes()
    link = page.all("a[download]")[0].get_dom_attribute("href")
    assert (userbench.folder / "site" / link).read_bytes() == trace

    downloads = userbench.folder / "downloads"
    behavior = {"behavior": "allow", "downloadPath": str(downloads)}
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
    page.click("a", "Download the trace")
    (saved,) = wait_until(lambda: list(downloads.glob("tiny-train-2*.trace.json")), 10)
    wait_until(lambda: saved.read_bytes() == trace, 10)


def test_a_profile_without_modules_says_how_to_get_them(page, site):
    page.open(site)
    page.click("tbody a", "slow-eval_latency")
    page.click("a", "Steps and profile")
    assert page.texts(".flame button") == ["all", "conv", "relu"]
    assert "--group-by module" in page.text()


@pytest.mark.parametrize("name", ["torchbench/same-code", "google-benchmark"])
def test_other_tools_results(page, userbench, name):
    userbench(f"report {shared_data(name)}")
    for _ in visit_every_view(page, userbench.folder / "report"):
        assert not {"NaN", "undefined", "null"} & set(page.all("main")[0].text.split())
    page.browser.back()
    page.settle()
    assert all(any(row[2:]) for row in page.rows("cases") if row[1] == "ok")
    assert "--profile" not in page.text()


def test_a_run_in_which_nothing_was_measured(page, userbench):
    userbench(f"report {write_night(userbench, 0, {'a': {'status': 'pending'}})}")
    page.open(userbench.folder / "report")
    assert page.column("cases", 2) == ["pending"]


@on("chromium-disk")
def test_only_the_newest_runs_details_go_into_a_site_that_would_be_too_large(page, userbench):
    case = {"ms": 5, "profile": profile(conv=5) | {"notes": ["x" * 101_000_000]}}
    for night in range(3):
        write_night(userbench, night, {"a": case})
    userbench("report tree")
    sizes = sorted(file.stat().st_size for file in userbench.folder.glob("report/runs/*"))
    assert [size > 1e8 for size in sizes] == [False, True, True]
    page.open(userbench.folder / "report", view="runs")
    page.click("tbody tr:last-child a")
    page.click("tbody a", "a-eval")
    assert "Only newer runs' steps and profiles fit" in page.text()


def test_a_case_that_failed_last_night_says_so_wherever_it_is_shown(page, site):
    page.open(site)
    page.all("input")[0].send_keys("failed *latency")
    assert page.column("metrics") == ["flaky-eval_latency"]
    page.click("tbody a")
    assert "failed in" in page.text() and "out of memory" in page.text()
    page.click(".tiles a", "Details")
    assert page.texts(".tiles .badge") == ["failed"]


def test_a_failed_case_shows_its_log_even_if_it_does_not_count(page, userbench):
    userbench(userbench.scripted_run("tiny", "exits"), status=3)
    userbench.write("results/policy.yaml", "report_only: ['exits*']\n")
    userbench("report results --logs")
    page.open(userbench.folder / "report")
    assert page.text(".news").startswith("1 failed") and "(not counted)" in page.text(".news")
    page.click(".news a", "exits-eval")
    assert "my last words" in page.text(".log")


def test_a_link_keeps_its_machine(page, userbench):
    for night, ms in enumerate(noisy([40] * 9 + [60] * 4)):
        write_night(userbench, night, {"a": ms}, machine="east")
        write_night(userbench, night + 0.1, {"a": 7}, machine="west")
    userbench("report tree")
    page.open(userbench.folder / "report")
    assert "east" in page.text(".news")
    link = page.browser.current_url
    page.all("input")[0].send_keys("latency")
    page.click(".chooser option", "east")
    assert page.column("metrics") == ["a-eval_latency"]

    write_night(userbench, 13, {"a": 60}, machine="east")
    userbench("report tree")
    page.open(link)
    assert "7.00 ms" in page.column("metrics", 3)
    page.open(userbench.folder / "report", metric="a-eval_latency", id="gone")
    assert page.text("h1") == "Not in this report"


def test_going_back_returns_to_the_same_place(page, userbench):
    write_night(userbench, 0, {f"m{index}": 5 for index in range(60)})
    userbench("report tree")
    page.open(userbench.folder / "report")
    page.click("[aria-label=metrics] tbody tr:last-child a")
    page.browser.back()
    wait_until(lambda: page.browser.execute_script("return scrollY") > 2000, 10)


def test_a_race_is_drawn_with_the_terminals_figures(page, userbench):
    effects = {"backend=torchscript": {"gain": 1.5}, "precision=bf16": {"gain": 2, "error": 0.02}}
    userbench.write("effects.json", json.dumps(effects))
    worker = userbench.scripted_worker("tunable")
    printed = userbench(f"race -m tiny.yaml --precision fp32,bf16 --worker {worker}").stdout
    userbench("report results -o site")
    page.open(userbench.folder / "site")
    assert page.column("entries", 4) == ["3.00x", "2.00x", "1.50x", "1.00x"]
    assert all(cell in printed for cell in page.texts("table[aria-label=entries] td"))
    widths = [bar.size["width"] for bar in page.all(".race-bars .bar span")]
    assert [3 * width / widths[0] for width in widths] == pytest.approx([3, 2, 1.5, 1], rel=0.01)
    assert "The winner is torchscript fp32" in page.text()
    page.click(".race-bars a", "eager bf16")
    assert "precision=bf16" in page.text("h1")


def test_a_case_shows_its_findings_and_its_roofline(page, userbench):
    rows = profile(**{"aten::native_batch_norm": 4, "aten::convolution": 6})
    rows["rows"][1] |= {"flops": 6e8, "input_bytes": 1e7}
    rows["limits"] = {"gflops_per_s": 100, "gb_per_s": 10}
    file = write_night(userbench, 0, {"a": {"ms": 10, "profile": rows}})
    (finding,) = userbench.json(f"explain {file}")["findings"]
    userbench(f"report {file}")
    page.open(userbench.folder / "report")
    page.click("tbody a", "a-eval")
    assert page.text(".finding h3") == f"40%{finding['title']}"
    assert finding["advice"] in page.text(".finding")
    assert page.text(".roofline title").startswith("aten::convolution: 50.0 GFLOP/s")
    assert page.all(".roofline circle")[0].rect["y"] > page.all(".roof")[0].rect["y"]


def test_a_run_under_load_draws_latency_against_throughput(page, userbench):
    userbench("run serve -m tiny.yaml --concurrency 1,2,4 --instances 1,2 --threads 1 --niter 20")
    userbench("report results")
    page.open(userbench.folder / "report")
    assert (len(page.all(".loads polyline")), len(page.all(".loads circle"))) == (2, 6)


@on("chromium-disk")
def test_last_nights_failures_are_on_a_phones_first_screen(page, userbench):
    for night in range(20):
        cases = {f"m{n}": (40 if night < 15 else 60 if n < 6 else 20) for n in range(12)}
        cases |= {"flaky": 100 if night < 19 else {"status": "failed", "error": "out of memory"}}
        write_night(userbench, night, cases)
    userbench("report tree")
    page.resize(390, 720)
    page.open(userbench.folder / "report")
    (failure,) = page.all(".news.warn li")
    assert "out of memory" in failure.text
    assert failure.rect["y"] + failure.rect["height"] < 720


def test_a_link_keeps_its_branch_when_another_appears(page, userbench):
    write_nights(userbench, [7, 7])
    userbench("report tree")
    page.open(userbench.folder / "report")
    link = page.browser.current_url
    for night in (2, 3):
        write_night(userbench, night, {"a": 60}, branch="trial")
    userbench("report tree")
    page.open(link)
    assert "7.00 ms" in page.column("metrics", 3)


@on("chromium-disk")
def test_a_value_is_drawn_where_it_is_or_pointed_to(page, userbench):
    write_nights(userbench, noisy([10] * 9 + [200] + [10] * 15 + [54, 54]))
    userbench("report tree")
    page.open(userbench.folder / "report", metric="a-eval_latency")
    ticks = {x.text: x.rect["y"] for x in page.all(".chart text.end")}
    assert page.all("circle.dot")[-1].rect["y"] < ticks["40.0 ms"]
    assert (len(page.all("circle.dot")), len(page.all("path.dot.off"))) == (26, 1)
    assert "A triangle points to a value off the scale." in page.text()


@on("chromium-disk")
def test_the_page_warns_of_what_the_terminal_does(page, userbench):
    for night, ms in enumerate([8, 12, 10, 19, 28, 22]):
        write_night(userbench, night, {"a": {"ms": ms, "warnings": ["it was overloaded"]}})
    said = userbench("history tree").stdout
    userbench("report tree")
    page.open(userbench.folder / "report")
    size = page.texts(".news.bad li b")[0]
    assert f"a-eval_latency ({size})" in said
    assert page.text(".news .hint").removesuffix(".")[1:] in said
    page.click(".lead a")
    assert "it was overloaded" in page.column("cases")[0] and not page.all(".badge.good")


@on("chromium-disk")
def test_the_table_has_the_largest_regression_and_a_return_is_no_news(page, userbench):
    steps = zip([40] * 10 + [60] * 10 + [66] * 10, [9] * 10 + [18] * 10 + [9] * 10, strict=True)
    for night, (worse, back) in enumerate(steps):
        write_night(userbench, night, {"worse": worse, "back": back})
    userbench("report tree")
    page.open(userbench.folder / "report")
    assert page.rows("metrics")[0][5] == "+50.0%"
    assert page.texts(".news")[1].startswith("0 improved")


@on("chromium-disk")
def test_choosing_one_run_and_then_the_other_compares_those_under_the_policy(page, userbench):
    write_nights(userbench, [10] * 5 + [20] * 10)
    userbench.write("tree/policy.yaml", "threshold: 9%\n")
    userbench("report tree")
    page.open(userbench.folder / "report", metric="a-eval_latency")
    page.click("section .chooser:first-child option", commit_of(9)[:10])
    page.click("section .chooser:last-child option", commit_of(12)[:10])
    assert f"{commit_of(9)[:10]}..{commit_of(12)[:10]}" in page.text()
    page.click("a", "every metric")
    assert page.text(".command").endswith("--policy tree/policy.yaml")


@on("chromium-disk")
def test_a_link_to_a_pair_that_is_no_longer_judged_still_has_its_figures(page, userbench):
    write_nights(userbench, [10, 10, 10.2])
    userbench("report tree")
    page.open(userbench.folder / "report", metric="a-eval_latency")
    page.click("section .chooser:first-child option", commit_of(0)[:10])
    page.click("a", "every metric")
    link, before = page.browser.current_url, page.rows("metrics")
    for night in range(3, 28):
        write_night(userbench, night, {f"m{n}": 10 for n in range(50)} | {"a": 10})
    userbench("report tree")
    page.open(link)
    assert "has no verdict" in page.text()
    assert sorted(page.rows("metrics")) == sorted(row[:4] for row in before)


@on("chromium-disk")
def test_a_long_tree_of_layers_shows_its_slowest_in_its_place(page, userbench):
    names = [f"part_{letter}{other}" for letter in "abcdef" for other in "uvwxyz"]
    rows = [
        {"name": "op", "module": name, "calls": 2, "self_us": 99 + n, "total_us": 99 + n}
        for n, name in enumerate(names)
    ]
    layers = {"steps": [0, 1], "rows": rows, "modules": {"": "Net"} | {x: x for x in names}}
    write_night(userbench, 0, {"a": {"ms": 5, "profile": layers}})
    userbench("report tree")
    page.open(userbench.folder / "report")
    page.click("td a", "a-eval")
    shown = [text.split()[0] for text in page.column("layers") if "part_" in text]
    assert len(shown) > 20 and shown == names[-len(shown) :]


@on("chromium-disk")
def test_results_of_ab_are_said_to_be_left_out(page, userbench):
    write_nights(userbench, [10, 10])
    worker = userbench.scripted_worker("scripted")
    userbench(f"ab -m tiny.yaml --worker {worker} --niter 3 --results tree")
    assert "left out 1 result of 'ab'" in userbench("history tree").stdout
    userbench("report tree")
    page.open(userbench.folder / "report")
    assert "1 result of ab left out" in page.text(".lead")


@on("chromium-disk")
def test_the_models_of_a_test_bench_file_share_their_columns(page, userbench):
    key = "model={}, test=eval, device=cuda, bs=None, extra_args=[], metric=latencies".format
    run = {"name": "test_bench", "environ": {}, "metrics": {key("a"): 1.5, key("b"): 2.5}}
    userbench.write("bench.json", json.dumps(run))
    userbench("report bench.json")
    page.open(userbench.folder / "report")
    assert [row[-1] for row in page.rows("cases")] == ["1.50 ms", "2.50 ms"]
