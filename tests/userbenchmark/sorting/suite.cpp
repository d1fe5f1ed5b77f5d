// A suite with two series of its own, and no latency.

#include "userbenchmark/suite.hpp"

namespace userbench::sorting {
namespace {

class SortingDriver : public Driver {
 public:
  void measure(const CaseRun& run) override {
    const std::unique_ptr<Instances> workers = run.start();
    workers->load(run.spec.load_request());
    run.result.processes.back().series = take_turn(*workers, run.spec, 20).series;
    workers->quit();
  }

  [[nodiscard]] Series primary() const override { return {"comparisons", "comparisons", "calls"}; }

  Turn take_turn(Instances& workers, const CaseSpec& /*spec*/, int count) override {
    return {.series = workers.at(0).step({.count = count}).series};
  }
};

std::vector<CaseSpec> plan_cases(const SuiteFile& file, const Options& flags, Problems& problems) {
  const Options options = file.options.overridden_by(flags);
  CaseSpec spec = read_case_options(options, problems);
  const int size = options.integer("size", 2, 1'000'000).value_or(1000);
  spec.subject = {.name = "sort", .flags = {{"--size", std::to_string(size)}}};
  spec.subject.definition = std::to_string(size);
  return {spec};
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  OptionSpecs options{{.key = "size", .value_name = "N", .help = "How many numbers to sort"}};
  return {"sorting", "Count what std::sort does", options += basic_run_options(), plan_cases,
          [] { return std::make_unique<SortingDriver>(); }};
}

}  // namespace userbench::sorting
