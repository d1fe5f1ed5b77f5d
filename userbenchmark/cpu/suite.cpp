#include "userbenchmark/suite.hpp"

#include "run/planning/model_cases.hpp"
#include "run/planning/model_options.hpp"
#include "run/steps/step_driver.hpp"
#include "userbenchmark/cpu/accuracy.hpp"
#include "userbenchmark/cpu/torchbench_flags.hpp"

namespace userbench::cpu {
namespace {

class CpuDriver : public StepDriver {
 public:
  void check(const CaseRun& run) override {
    if (!run.spec.reference) return;
    run.observe("checking accuracy", 0);
    check_accuracy(run);
  }
};

OptionSpecs cpu_options() {
  OptionSpecs specs = model_options();
  allow_torchbench_abbreviations(specs += torchbench_options());
  return specs;
}

std::vector<CaseSpec> plan_cases(const SuiteFile& file, const Options& flags, Problems& problems) {
  const auto refuse = [&](CaseSpec& /*spec*/, const Options& options) {
    refuse_impossible(options, problems);
  };
  refuse_impossible(flags, problems);
  return plan_models({.loader = "cpu", .complete = refuse}, file, flags, problems);
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return {.name = "cpu",
          .description = "Time and profile models' eval and train steps",
          .options = cpu_options(),
          .plan_cases = plan_cases,
          .make_driver = [] { return std::make_unique<CpuDriver>(); },
          .has_no_own_series = true};
}

}  // namespace userbench::cpu
