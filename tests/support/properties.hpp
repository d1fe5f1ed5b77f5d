#pragma once

#include <rapidcheck.h>

#include <cmath>

#include "results/metrics.hpp"
#include "tests/support/catch.hpp"

namespace userbench {

/// Checks a property on 200 inputs. The seed is fixed, unless RC_PARAMS gives another.
template <class Property>
void check_property(const Property& property) {
  setenv("RC_PARAMS", "seed=20260131 max_success=200", /*replace=*/0);
  CHECK(rc::check(property));
}

/// From `low` to `high`, both included, however small RapidCheck's current size is.
inline int pick(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

inline bool toss() { return pick(0, 1) == 1; }

/// Of the characters that formats and shells treat specially.
inline std::string awkward_text() {
  static const std::vector<std::string> pieces{"a",  "B",  "7", " ",  "\"",  "'",    "\\",
                                               "\n", "\t", ",", ":",  "{",   "]",    "$",
                                               "//", "/*", "é", "😀", "NaN", "\x01", "},{"};
  std::string text;
  for (int count = pick(0, 6); count > 0; --count) text += *rc::gen::elementOf(pieces);
  return text;
}

/// A case whose steps scatter by up to `noise` around `ms`.
inline CaseResult measured_case(const std::string& model, double ms, double noise) {
  CaseResult entry{.id = model + "-eval",
                   .status = Status::kOk,
                   .settings = {.model = model, .test = "eval", .batch_size = pick(1, 2)}};
  ProcessSamples& process = entry.processes.emplace_back(ProcessSamples{.stop_reason = "niter"});
  for (int step = pick(1, 24); step > 0; --step)
    process.steps_ms.push_back(ms * (1 + (noise * pick(0, 1000) / 1000)));
  return entry;
}

inline void add_case(Result& result, CaseResult entry) {
  if (entry.status == Status::kOk)
    entry.metrics = case_metrics(entry, {.kinds = {"latencies", "throughputs"}});
  result.cases.push_back(std::move(entry));
}

}  // namespace userbench
