
#include <algorithm>

#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/machine.hpp"
#include "os/machine/saved_peaks.hpp"
#include "os/process/presence.hpp"
#include "results/documents.hpp"
#include "run/case_stop.hpp"
#include "studies/doctor/diagnosis.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::cli {
namespace {

constexpr double kDoctorBudgetS = 15;

OptionSpecs case_options() {
  return {{.key = "model",
           .letter = 'm',
           .kind = kList,
           .value_name = "MODEL",
           .help = "Measure noise by comparing this built-in model or model YAML with itself "
                   "(default: resnet18)"},
          {.key = "worker",
           .value_name = "PATH",
           .help = "Use this build of userbench-worker, the program that runs the cases"},
          {.key = kDeviceSetting,
           .value_name = "DEVICE",
           .help = "Measure noise on this GPU, cuda or cuda:N, and measure its limits too"},
          python_option()};
}

OptionSpecs doctor_options() {
  OptionSpecs specs = case_options();
  specs += {{.key = "budget",
             .value_name = "SECONDS",
             .help = "Spend this many seconds comparing the model with itself to measure noise "
                     "(default: 15)"},
            {.key = "no_save",
             .kind = kSwitch,
             .help = "Do not save the machine's peak compute rate and memory bandwidth, which "
                     "--profile-flops reads from the cache"},
            json_option()};
  return specs;
}

/// Plans the case as `ab` would run it.
CaseSpec plan_sample(const Options& options) {
  const Suite& suite = suites().front();
  Options defaults;
  defaults.add({.key = "model"}, {"resnet18"});
  CaseSpec spec = suite.plan(options.only(case_options()), defaults, {.has_small_batches = true})
                      .plan.cases.front();
  spec.layout.binds_threads = true;
  spec.layout.steadies_heap = true;
  return spec;
}

/// Peaks measured on a busy machine are too low, and would inflate every later share of the peak.
void keep_peaks(const Diagnosis& diagnosis) {
  const MachinePeaks& peaks = diagnosis.peaks;
  const bool was_busy = std::ranges::any_of(diagnosis.checks, [](const Check& check) {
    return (check.name == "load" || check.name == "other_runs") && check.fitness == Fitness::kBad;
  });
  if (const std::optional<MachinePeaks> earlier = load_peaks();
      earlier && (earlier->threads > peaks.threads ||
                  (was_busy && earlier->all_threads.gigaflops > peaks.all_threads.gigaflops))) {
    print_note(
        "The peak rates saved earlier are kept, as the machine was less busy when they were "
        "measured.");
    return;
  }
  try {
    print_note("Peaks, for --profile-flops: " + save_peaks(peaks).string());
  } catch (const InputError& error) {
    print_warning("the peaks are not saved: {}", error.what());
  }
}

}  // namespace

int doctor_command(const Words& words) {
  const std::optional<Flags> flags = parse_command(
      {"doctor [flags]",
       "Check whether this machine can give steady measurements. No setting is changed.",
       doctor_options()},
      words);
  if (!flags) return kExitOk;
  const Options& options = flags->options;
  const Value* budget = options.find("budget");
  const double budget_s = budget == nullptr ? kDoctorBudgetS : budget->as_seconds();
  const CaseSpec sample = plan_sample(options);
  check_destinations(options);

  announce_measuring();
  const std::optional<int> rival = rival_process();
  // The checks run before any measuring, so that the load they see is not userbench's own.
  Diagnosis diagnosis{.machine = describe_machine(), .checks = check_machine()};
  diagnosis.peaks = measure_peaks(read_cpu_limits().usable_threads());
  catch_stop_signals();
  diagnosis.resolution_error = outcome_of([&] {
                                 sample.require_engines();
                                 if (sample.settings.is_on_gpu()) add_gpu(diagnosis, sample);
                                 diagnosis.resolution = measure_resolution(sample, budget_s);
                               }).error;
  diagnosis.checks.push_back(
      check_build(diagnosis.resolution ? diagnosis.resolution->worker_environment : Fields{}));
  diagnosis.checks.push_back(check_rival(rival));

  emit(options, render_diagnosis(diagnosis), versioned_document(diagnosis));
  if (!options.is_on("no_save")) keep_peaks(diagnosis);
  if (const std::optional<int> signal = stop_signal()) return kExitSignalBase + *signal;
  // Without LibTorch there may be nothing to run the default model with, which is no failure.
  const bool is_excused = !InstalledEngines::here().libtorch && sample.engine.worker.empty() &&
                          options.find("model") == nullptr && !sample.settings.is_on_gpu();
  return diagnosis.resolution || is_excused ? kExitOk : kExitCaseFailed;
}

}  // namespace userbench::cli
