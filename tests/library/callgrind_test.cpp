#include "library/counting/callgrind_parser.hpp"
#include "library/counting/function_names.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/timer.hpp"
#include "userbench/timer.hpp"

namespace userbench {
namespace {

[[gnu::noinline]] void spin(int turns) {
  for (int turn = 0; turn < turns; ++turn) do_not_optimize(turn);
}

int extra_turns = 0;

Timer spinning(int turns, void (*setup)() = nullptr) {
  return {{.stmt = "spin(n);\nspin(extra);", .setup = "int n;"},
          [](int n) { spin(n + extra_turns); },
          CopyIfCallgrind(turns, setup)};
}

TEST_CASE("only the loop is counted, and every repeat alike", "[valgrind]") {
  need_valgrind();
  const std::vector<CallgrindStats> repeats = spinning(100).collect_callgrind({.number = 100}, 3);
  REQUIRE(repeats.size() == 3);
  CHECK(repeats[2].counts() == repeats[1].counts());
  CHECK_THAT(static_cast<double>(repeats[0].counts()),
             WithinRel(static_cast<double>(repeats[1].counts()), 1e-3));
  CHECK(repeats[0].callgrind_out.empty());
  CHECK_FALSE(repeats[0].isa.empty());

  const CallgrindStats doubled =
      spinning(100).collect_callgrind({.number = 200, .retain_out_file = true});
  CHECK_THAT(static_cast<double>(doubled.counts()),
             WithinRel(2.0 * static_cast<double>(repeats[0].counts()), 0.01));
  CHECK(parse_callgrind(doubled.callgrind_out, "kept").counts() == doubled.counts());

  const std::string header = "stmt:\n  spin(n);\n  spin(extra);\n\nsetup: int n;\n";
  CHECK(to_string(doubled).starts_with(header));
  CHECK(to_string(spinning(1).timeit(1)).starts_with(header));
}

TEST_CASE("a value crosses only when declared, after its setup", "[valgrind]") {
  need_valgrind();
  extra_turns = 5000;
  const CallgrindStats plain = spinning(100).collect_callgrind();
  extra_turns = 0;
  const CallgrindStats set_up = spinning(50, [] { extra_turns = 50; }).collect_callgrind();
  CHECK(plain.counts() == set_up.counts());
  CHECK_THAT(spinning(200).collect_callgrind().delta(plain)[0].function,
             ContainsSubstring("spin(int)"));

  const int captured = extra_turns;
  CHECK_THROWS_WITH(Timer({}, [captured] { spin(captured); }).collect_callgrind(),
                    ContainsSubstring("CopyIfCallgrind"));
  const Timer echo(
      {},
      [](const std::string& text, const std::vector<int>& numbers) {
        throw std::runtime_error(text + std::to_string(numbers.at(1)));
      },
      CopyIfCallgrind("got "), CopyIfCallgrind(std::vector{1, 42}));
  CHECK_THROWS_WITH(echo.collect_callgrind(), "got 42");
}

TEST_CASE("what Valgrind cannot count is an error, never a zero", "[valgrind]") {
  need_valgrind();
  CHECK_THROWS_WITH(
      Timer({}, [] { asm volatile("vpxord %zmm0, %zmm0, %zmm0"); }).collect_callgrind(),
      ContainsSubstring("no AVX-512"));
  CHECK_THROWS_WITH(Timer({}, [] { std::abort(); }).collect_callgrind(),
                    ContainsSubstring("SIGABRT"));
}

TEST_CASE("denoise drops the loader and the allocator") {
  const FunctionCounts counts({{1, "???:_dl_lookup_symbol_x [/lib/ld-linux-x86-64.so.2]"},
                               {2, "./malloc/malloc.c:_int_free [/lib/libc.so.6]"},
                               {4, "???:operator new(unsigned long) [/lib/libstdc++.so.6]"},
                               {8, "???:at::native::free_memory() [/lib/libtorch_cpu.so]"}});
  CHECK(counts.denoise().sum() == 8);
  CHECK_THROWS_AS(counts - FunctionCounts({}, true), std::invalid_argument);
  CHECK_THROWS_AS(counts[4], std::out_of_range);
}

TEST_CASE("a long list prints its ends, and a long name its function") {
  std::vector<FunctionCount> many;
  for (int count = 1; count <= 30; ++count) many.push_back({count, "f" + std::to_string(count)});
  CHECK_THAT(to_string(FunctionCounts(many)),
             ContainsSubstring("f22\n  ...\n    9  f9") && ContainsSubstring("Total: 465"));
  CHECK(brief_name("???:void a::(anonymous namespace)::f<b<c>>(int) const [/l.so]") == "a::f");
  CHECK(brief_name("x.cpp:a::operator<<(int)") == "a::operator<<");
}

TEST_CASE("a damaged Callgrind file names its line") {
  const std::string start = "events: Ir\nfl=(1) a.c\nfn=(1) f\n1 10\n";
  CHECK(parse_callgrind(start + "totals: 10\n", "x").counts() == 10);
  CHECK_THROWS_WITH(parse_callgrind(start, "x"), ContainsSubstring("cut off"));
  CHECK_THROWS_WITH(parse_callgrind(start + "totals: 11\n", "x"),
                    ContainsSubstring("add up to 10"));
  CHECK_THROWS_WITH(parse_callgrind(start + "fn=(2)\n", "x"),
                    ContainsSubstring("x:5: the name (2)"));
  CHECK_THROWS_WITH(parse_callgrind("", "x"), ContainsSubstring("not a Callgrind file"));
}

}  // namespace
}  // namespace userbench
