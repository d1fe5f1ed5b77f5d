#include "analysis/findings/observation.hpp"
#include "run/steps/step_driver.hpp"
#include "userbenchmark/serve/planning.hpp"
#include "userbenchmark/serve/service.hpp"

namespace userbench::serve {
namespace {

/// A model's own example may hold many samples, or have another axis first.
std::vector<std::string> notes_on_requests(const CaseSpec& spec, const Settings& loaded) {
  if (spec.settings.batch_size || loaded.batch_size.value_or(1) == 1) return {};
  return {
      fmt::format("Each request is the model's example input, whose first axis has {} samples; -b "
                  "1 sends one.{}",
                  loaded.batch_size.value_or(1),
                  spec.settings.others.contains("max_batch")
                      ? " A batch joins requests along that axis, so these figures are wrong "
                        "unless it is the batch axis."
                      : "")};
}

class ServeDriver : public StepDriver {
 public:
  void measure(const CaseRun& run) override {
    constexpr double kWarmUpShare = 0.1;
    const Staged staged = stage(run.spec, run.files.log(), run.deadline);
    const std::unique_ptr<Instances> workers = run.start();
    load(run, *workers, staged);
    const double budget_s = run.spec.pacing.budget_s / run.spec.repeats;
    const Served served =
        Service(workers->at(0), run.spec, std::min(1.0, kWarmUpShare * budget_s), run.observe)
            .measure(budget_s);

    ProcessSamples& process = run.result.processes.back();
    process.series = served.series();
    process.loads = served.loads;
    process.peak_rss_bytes = served.peak_rss_bytes;
    process.children_peak_bytes = served.children_peak_bytes;
    process.stop_reason = served.reported.overloaded ? "overloaded" : "budget";
    if (run.result.processes.size() == 1) {
      run.result.warnings += served.warnings;
      run.result.notes += notes_on_requests(run.spec, run.result.settings);
    }
    if (run.spec.profiling.enabled) profile_one_request(run, *workers);
    workers->quit();
    if (!served.failure.empty()) throw std::runtime_error(served.failure);
  }

  [[nodiscard]] std::vector<std::string> warnings(const CaseSpec& spec, const CaseResult& result,
                                                  const Fields& environment) const override {
    const auto threads = spec.settings.threads.value_or(1) * spec.settings.instances.value_or(1);
    const std::optional<double> cpus = available_cpus(result, environment);
    if (!cpus || static_cast<double>(threads) <= std::max(1.0, *cpus)) return {};
    return {
        fmt::format("its {} threads wait for each other, as the CPU count here is {}; lower "
                    "--instances or --threads",
                    threads, *cpus)};
  }

  [[nodiscard]] Series primary_of(const CaseSpec& spec) const override {
    Series primary =
        Served{.capacity = target_of(spec) ? std::optional(0.0) : std::nullopt}.series().front();
    primary.samples.clear();
    return primary;
  }

  /// A turn is a short stream, or a short search.
  Turn take_turn(Instances& workers, const CaseSpec& spec, int count) override {
    constexpr double kStreamS = 0.25;
    constexpr double kSearchS = 1;
    CaseSpec brief = spec;
    brief.pacing = {.warmup_steps = 0};
    Service service(workers.at(0), brief, 0, [](std::string_view, double) {});
    Turn turn;
    for (int done = 0; done < count; ++done) {
      Served served = service.measure(target_of(spec) ? kSearchS : kStreamS);
      served.is_confirmed = true;  // all the sides have as few requests, and the pairs judge them
      if (!served.failure.empty()) throw std::runtime_error(served.failure);
      if (served.reported.overloaded && !served.capacity) {
        turn.warning =
            "a stream was overloaded, so its latencies depend on how long it ran; lower --rate, or "
            "use --target";
      }
      append_series(turn.series, served.series());
      if (served.peak_rss_bytes)
        append_series(turn.series,
                      {peak_memory_series(*served.peak_rss_bytes + served.children_peak_bytes)});
    }
    return turn;
  }

 private:
  void profile_one_request(const CaseRun& run, Instances& workers) const {
    CaseSpec steps = run.spec;
    steps.pacing = {.warmup_steps = 0, .timed_steps = 1};
    ProcessSamples unused;
    run_and_profile(run, steps, workers, {}, {&unused, 1});
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return {.name = "serve",
          .description = "Measure latency under load, and the highest rate within a latency target",
          .options = serve_options(),
          .plan_cases = plan_services,
          .make_driver = [] { return std::make_unique<ServeDriver>(); }};
}

}  // namespace userbench::serve
