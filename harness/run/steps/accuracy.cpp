#include "run/steps/accuracy.hpp"

#include <fmt/format.h>

#include "run/case_stop.hpp"
#include "run/steps/outputs.hpp"

namespace userbench {
namespace {

Outputs outputs_after(int steps, const LoadRequest& request, Worker& worker) {
  worker.load(request);
  worker.step({.count = steps});
  Outputs outputs = worker.outputs({.most = kValuesPerTensor});
  worker.quit();
  return outputs;
}

}  // namespace

void check_accuracy(const PlannedCase& planned,
                    const std::function<std::unique_ptr<Instances>()>& start_one,
                    CaseResult& result) {
  const AccuracyCheck& check = *planned.accuracy;
  const Outputs actual = outputs_after(check.steps, planned.load, start_one()->at(0));
  Outputs expected;
  const Outcome outcome = outcome_of(
      [&] { expected = outputs_after(check.steps, check.reference, start_one()->at(0)); });
  if (outcome.status != Status::kOk) {
    throw CaseStop(outcome.status == Status::kUnsupported ? Status::kFailed : outcome.status,
                   "the reference for --accuracy: " + outcome.error);
  }
  OutputGap gap = gap_between(expected, actual);
  if (gap.mismatch.empty() && gap.finite_values == 0) gap.mismatch = "no value is finite";
  if (!gap.mismatch.empty()) {
    throw std::runtime_error(fmt::format(
        "the outputs of {} and of this case cannot be compared: {}", check.name, gap.mismatch));
  }
  result.accuracy = {.reference = check.name,
                     .max_abs_error = gap.error,
                     .relative_error = gap.relative_error(),
                     .values = gap.finite_values};
  if (gap.relative_error() <= check.tolerance) return;
  const bool trains = field<std::string>(planned.load.settings, "test") == "train";
  result.warnings.push_back(
      fmt::format("its output differs from that of {} by up to {:.3g}, in values up to {:.3g}; "
                  "that is more than rounding explains{}",
                  check.name, gap.error, gap.magnitude,
                  trains ? ", but dropout may have drawn other masks, so judge by eval" : ""));
}

}  // namespace userbench
