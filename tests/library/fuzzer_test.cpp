#include "userbench/fuzzer.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

Fuzzer matrices(std::uint64_t seed) {
  return {{{"rows", LogUniform{1, 4096}},
           {"columns", UniformInteger{2, 64}},
           {"step", Choices{{1, 0.5}, {3, 0.5}}},
           {"again", Choices{{ParameterAlias{"rows"}, 1}}}},
          {{.name = "x", .size = {"rows", "columns"}, .steps = {1, "step"}, .max_elements = 4096}},
          {[](const FuzzedParams& params) { return params.integer("columns") % 2 == 0; }},
          seed};
}

TEST_CASE("a seed gives the same draws each time") {
  Fuzzer fuzzer = matrices(1);
  CHECK(fuzzer.take(20) == fuzzer.take(20));
  CHECK(fuzzer.take(20) != matrices(2).take(20));
}

TEST_CASE("draws keep to constraints, limits and aliases, in several layouts") {
  Fuzzer fuzzer = matrices(1);
  int contiguous = 0;
  for (const FuzzedSample& sample : fuzzer.take(400)) {
    const TensorProperties& x = sample.tensors.at("x");
    REQUIRE(x.size ==
            std::vector{sample.params.integer("again"), sample.params.integer("columns")});
    REQUIRE(x.size[1] % 2 == 0);
    REQUIRE(x.numel() <= 4096);
    contiguous += x.is_contiguous() ? 1 : 0;
  }
  CHECK_THAT(contiguous / 400.0, WithinAbs(0.28, 0.08));
  CHECK(fuzzer.rejection_rate() > 0.5);
}

TEST_CASE("a strict parameter keeps its distribution under a constraint") {
  const auto share_of_ones = [](bool strict) {
    const auto favours_zero = [](const FuzzedParams& drawn) {
      return drawn.integer("coin") == 0 || drawn.real("luck") < 0.1;
    };
    Fuzzer fuzzer({{"coin", UniformInteger{0, 1}, strict}, {"luck", UniformReal{0, 1}}}, {},
                  {favours_zero}, 1);
    double ones = 0;
    for (const FuzzedSample& sample : fuzzer.take(1000)) ones += sample.params.real("coin");
    return ones / 1000;
  };
  CHECK_THAT(share_of_ones(true), WithinAbs(0.5, 0.05));
  CHECK_THAT(share_of_ones(false), WithinAbs(0.09, 0.04));
}

TEST_CASE("what cannot be drawn is an error that says why") {
  const auto draw = [](FuzzedParameter parameter, bool is_allowed = true) {
    return Fuzzer({std::move(parameter)}, {}, {[=](const FuzzedParams&) { return is_allowed; }})
        .take(1);
  };
  CHECK_THROWS_WITH(draw({"n", Choices{{1, 0.5}}}), ContainsSubstring("add up to 0.5"));
  CHECK_THROWS_WITH(draw({"n", LogUniform{0, 4}}), ContainsSubstring("starts at 1"));
  CHECK_THROWS_WITH(draw({"n", Choices{{ParameterAlias{"n"}, 1}}}), ContainsSubstring("circle"));
  CHECK_THROWS_WITH(draw({"n", UniformInteger{1, 2}}, false), ContainsSubstring("loosen"));
}

}  // namespace
}  // namespace userbench
