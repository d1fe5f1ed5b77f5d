#include "trace/profile/flops.hpp"

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

Argument value(const char* text) { return {.value = text}; }

}  // namespace

TEST_CASE("a grouped convolution's backward costs its forward once for each gradient") {
  // 2 images of 8 by 8 places, each using 16 filters of 4 channels by 3 by 3, twice over.
  constexpr double kForward = 2.0 * 2 * 8 * 8 * 16 * 4 * 3 * 3;
  const auto backward = [](const char* wanted) {
    return count_flops("aten::convolution_backward", {{{2, 16, 8, 8}},
                                                      {{2, 32, 8, 8}},
                                                      {{16, 4, 3, 3}},
                                                      {},
                                                      value("[1, 1]"),
                                                      value("[1, 1]"),
                                                      value("[1, 1]"),
                                                      value("False"),
                                                      value("[0, 0]"),
                                                      value("8"),
                                                      value(wanted)});
  };
  CHECK(backward("[True, True, True]") == 2 * kForward);
  CHECK(backward("[False, True, False]") == kForward);
}

TEST_CASE("fused attention is two products forward and five backward") {
  constexpr double kProduct = 2.0 * 2 * 3 * 5 * 7 * 16;  // batch, heads, queries, keys, width
  const Argument query{{2, 3, 5, 16}};
  const Argument keys{{2, 3, 7, 16}};
  const std::string name = "aten::_scaled_dot_product_flash_attention_for_cpu";
  CHECK(count_flops(name, {query, keys, keys}) == 2 * kProduct);
  CHECK(count_flops(name + "_backward", {query, query, keys, keys}) == 5 * kProduct);
}

TEST_CASE("FLOPs are unknown without a formula, or without the inputs that it needs") {
  CHECK_FALSE(count_flops("aten::relu", {{{4, 4}}}));
  CHECK_FALSE(count_flops("aten::mm", {{}, {}}));
  CHECK_FALSE(
      count_flops("aten::convolution", {{{1, 3, 8, 8}}, {{4, 3, 3, 3}}, {}, {}, {}, {}, {}}));
}

}  // namespace userbench
