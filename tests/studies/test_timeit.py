"""`userbench timeit`, with a real compiler and Valgrind."""

import json
import os
import shutil
import subprocess

import pytest
import torch
from support import BIN, load, program
from test_stability import validate

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

ONES = "--setup 'auto x = at::ones({4})'"
BRIEF = "--budget 0.02"


def test_a_statement_is_timed_under_its_label(userbench):
    nap = "--label nap 'std::this_thread::sleep_for(std::chrono::milliseconds(2))'"
    printed = userbench(f"timeit {BRIEF} {nap} --json r.json").stdout
    result = load(userbench.folder / "r.json")
    assert 2 <= result["metrics"]["nap_latency"] < 200
    assert result["metric_info"]["nap_latency"]["unit"] == "ms"
    assert printed.startswith("nap\n") and "1 thread" in printed
    assert "nap" in userbench("show r.json").stdout
    assert not (userbench.folder / "results").exists()
    again = userbench(result["cases"][0]["command"].removeprefix("userbench "))
    assert again.stdout.startswith("nap\n")


def test_statements_and_thread_counts_stand_side_by_side(userbench):
    code = """--global-setup '#include <set>
    void note() { static std::set<int> seen;
      if (seen.insert(at::get_num_threads()).second)
        std::cout << "on " << *seen.begin() << std::endl; }'
    'note() // a comment' 'int a = 1;
    a += 1;'"""
    done = userbench(f"timeit {BRIEF} --threads 1,2 --json r.json {code}")
    assert "1 threads:" in done.stdout and "2 threads:" in done.stdout
    assert "on 1\non 2\n" in done.stderr
    assert "stmt2-threads=1: the body is too fast to resolve" in done.stderr
    keys = [f"stmt{index}-threads={threads}_latency" for index in (1, 2) for threads in (1, 2)]
    assert list(load(userbench.folder / "r.json")["metrics"]) == keys


def test_compiler_errors_point_at_the_users_lines(userbench):
    errors = userbench("timeit --setup 'int a;\nint b = nope;' 'a;' 'a +'", status=2).stderr
    assert "setup:2:9: error" in errors and "int b = nope;" in errors
    assert "stmt2:1:4: error" in errors
    assert "snippet.cpp" not in errors


def test_a_function_without_a_body_is_named_as_it_was_written(userbench):
    flags = f"{ONES} --global-setup 'void nowhere(const at::Tensor&);' 'nowhere(x)'"
    (case,) = userbench.json(f"timeit {flags}", status=3)["cases"]
    assert case["error"].startswith("nothing defines nowhere(at::Tensor const&)")


def test_code_with_virtual_functions_is_optimised_in_full(userbench):
    classes = (
        "namespace { struct A { virtual int f() = 0; }; struct B : A { int f() { return 1; } }; }"
    )
    setup = "A* volatile hidden = new B; A* a = hidden;"
    flags = f"--global-setup '{classes}' --setup '{setup}' --callgrind --number 1000"
    statements = "'userbench::do_not_optimize(a->f())' 'userbench::do_not_optimize(1)'"
    called, constant = userbench.json(f"timeit {flags} {statements}")["metrics"].values()
    assert called == pytest.approx(constant, abs=1.5)


def test_an_edited_header_is_compiled_again_and_failures_are_reported(userbench):
    for word in ("first", "second"):
        userbench.write("mine.h", f'inline void fail() {{ TORCH_CHECK(false, "{word}"); }}\n')
        flags = f"{BRIEF} --global-setup '#include \"mine.h\"' 'fail()' 'abort()' ';'"
        cases = userbench.json(f"timeit {flags}", status=3)["cases"]
        assert [case["status"] for case in cases] == ["failed", "failed", "ok"]
        assert cases[0]["error"] == word and "SIGABRT" in cases[1]["error"]


def test_globals_hold_a_tensor_and_a_model(userbench):
    torch.save(torch.tensor([-1.0, 7.0], requires_grad=True), userbench.folder / "x.pt")
    torch.jit.script(torch.nn.ReLU()).save(userbench.folder / "m.pt")
    check = "'TORCH_CHECK(x.requires_grad() && m.forward({x}).toTensor().sum().item<float>() == 7)'"
    assert (
        "Median" in userbench(f"timeit --budget 0.2 --global x=x.pt --global m=m.pt {check}").stdout
    )


@pytest.mark.early
@pytest.mark.usefixtures("usual_heap")
def test_compare_finds_one_added_operator_and_names_its_functions(userbench):
    program("valgrind")
    flags = f"timeit --callgrind --label f {ONES}"
    printed = userbench(f"{flags} 'x + x' --json a.json").stdout
    assert printed.startswith("f\nsetup: auto x") and "100 runs per measurement" in printed
    userbench(f"{flags} --number 50 '(x + x).sigmoid()' --json b.json")
    before = load(userbench.folder / "a.json")
    assert 1000 < before["metrics"]["f_instructions"] < 20_000
    assert before["cases"][0]["processes"][0]["instructions"]["isa"] in ("AVX2", "DEFAULT")

    comparison = userbench.json("compare a.json b.json", status=1)
    validate(before)
    validate(comparison, "comparison")
    (row,) = comparison["rows"]
    assert row["causes"][0]["name"] == "at::_ops::sigmoid::call"
    own = [cause["delta_instructions"] for cause in row["causes"] if not cause["inclusive"]]
    assert sum(own) == pytest.approx(row["treatment"] - row["control"])
    for form in ("", "--markdown"):
        assert (
            "at::_ops::sigmoid::call" in userbench(f"compare a.json b.json {form}", status=1).stdout
        )
    before["metrics"]["f_instructions"] *= 1.02
    before["cases"][0]["processes"][0]["instructions"]["total"] += 9000
    userbench.write("heap.json", json.dumps(before))
    assert "the allocator's" in userbench("compare a.json heap.json").stdout
    userbench.write(
        "c.json", (userbench.folder / "b.json").read_text().replace('"isa": "', '"isa": "X')
    )
    assert userbench.json("compare a.json c.json")["verdict"] == "inconclusive"

    def verdict_after(name, status, **changes):
        result = load(userbench.folder / name)
        counts = result["cases"][0]["processes"][0]["instructions"]
        counts.update({key: int(counts[key] * factor) for key, factor in changes.items()})
        userbench.write("c.json", json.dumps(result))
        return userbench.json("compare a.json c.json", status=status)["rows"][0]

    hidden = verdict_after("a.json", 1, denoised=1.04)
    assert (hidden["verdict"], hidden["ratio"]) == ("regressed", 1)
    assert verdict_after("b.json", 0, denoised=0.1)["verdict"] == "inconclusive"
    userbench(f"{flags} --number 1 'x + x' --json once.json")
    assert "one --number" in userbench("compare a.json once.json").stdout


def test_a_count_is_on_the_threads_that_it_records(userbench):
    program("valgrind")
    flags = "--callgrind --number 1 -s 'at::set_num_threads(2)'"
    assert (
        "1 thread" in userbench(f"timeit {flags} 'TORCH_CHECK(at::get_num_threads() == 1)'").stdout
    )


def test_a_statement_given_twice_has_two_rows(userbench):
    printed = userbench(f"timeit {BRIEF} {ONES} 'x + x' 'x + x'").stdout
    assert "stmt1" in printed and "stmt2" in printed


def test_it_works_from_a_copy_of_the_two_programs(userbench):
    (userbench.folder / "moved/bin").mkdir(parents=True)
    for name in ("userbench", "userbench-worker"):
        shutil.copy(BIN / name, userbench.folder / "moved/bin")
    command = ["moved/bin/userbench", "timeit", "--budget=0.02", "at::empty({1})"]
    environment = os.environ | {"PATH": "/usr/bin:/bin"}
    printed = subprocess.check_output(command, cwd=userbench.folder, env=environment, text=True)
    assert printed.startswith("at::empty({1})\n")


@pytest.mark.parametrize(
    ("flags", "variables", "advice"),
    [
        ("--callgrind x", {"USERBENCH_VALGRIND": "absent"}, "needs Valgrind"),
        ("x", {"CXX": "absent++"}, "no program 'absent++'"),
        ("--number 5 x", {}, "is for --callgrind"),
        ("--threads 0 x", {}, "from 1 up"),
        ("--global x=tiny.yaml x", {}, "neither a tensor"),
        ("--global 1x=tiny.yaml x", {}, "cannot name a C++ variable"),
        ("--label a --label b x", {}, "one for each statement"),
        ("' '", {}, "a statement is empty"),
    ],
)
def test_mistakes_name_their_fix(userbench, flags, variables, advice):
    assert advice in userbench(f"timeit {flags}", status=2, env=os.environ | variables).stderr
