#include <algorithm>
#include <array>

#include "base/sequences.hpp"
#include "userbenchmark/microbenchmark/planning.hpp"

namespace userbench::instruction_count {
namespace {

constexpr const char* kName = "instruction-count";

/// worker.cpp has a body for each.
constexpr std::array kCases{
    "dispatch-empty",      "dispatch-add",           "dispatch-add_in_place",
    "dispatch-add_scalar", "dispatch-add_inference", "dispatch-add_boxed",
    "dispatch-item",       "dispatch-matmul",        "views-view",
    "views-reshape",       "views-transpose",        "views-slice",
    "views-select",        "views-expand",           "autograd-record",
    "autograd-view",       "autograd-backward",      "modules-linear",
    "modules-conv2d",      "modules-layer_norm",     "modules-batch_norm",
    "modules-lstm_cell",   "modules-mlp_train"};

std::vector<Microbenchmark> cases(const Options& options) {
  std::vector<Microbenchmark> all;
  all.reserve(kCases.size());
  for (const std::string name : kCases)
    all.push_back({{.name = name,
                    .flags = {{"--filter", name}},
                    .definition = R"({"name":")" + name + R"("})"}});
  all += plugin_cases(kName, options);
  return all;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return as_suite({kName,
                   "Count the instructions of dispatch, views, autograd and small modules",
                   {plugin_option()},
                   {.tool = Method::Tool::kCallgrind},
                   cases});
}

}  // namespace userbench::instruction_count
