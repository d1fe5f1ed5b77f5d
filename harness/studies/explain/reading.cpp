#include "studies/explain/reading.hpp"

#include "analysis/findings/findings.hpp"
#include "base/sequences.hpp"
#include "os/console.hpp"
#include "os/machine/machine.hpp"
#include "os/machine/saved_peaks.hpp"
#include "results/documents.hpp"
#include "results/tree/reading.hpp"
#include "results/tree/result_file.hpp"
#include "trace/chrome/reader.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/launches.hpp"
#include "trace/profile/corrections.hpp"
#include "trace/profile/record_options.hpp"

namespace userbench {
namespace {

[[noreturn]] void refuse_file(const std::string& reason) {
  throw InputError(
      "{}. To make a profile, use 'userbench run cpu --model MODEL --profile', or "
      "export_chrome_trace of torch.profiler",
      reason);
}

bool is_this_machine(const Fields& environment) {
  static const Fields here = describe_machine();
  return std::ranges::all_of(std::array{"machine", "cpu_model"}, [&](const char* key) {
    return field<std::string>(environment, key) == field<std::string>(here, key);
  });
}

std::vector<ObservedCase> observe_result(const Result& result, const fs::path& file) {
  std::vector<ObservedCase> cases;
  const bool has_profile =
      std::ranges::any_of(result.cases, [](auto& entry) { return entry.profile.has_value(); });
  for (const CaseResult& entry : result.cases) {
    const Fields& environment = result.environment_of(entry);
    Observation seen = observe_case(entry, environment);
    seen.has_pool = InstalledEngines::here().libtorch;
    if (!entry.profile && find_faults(seen).empty()) {
      if (has_profile)
        print_warning("{} has no profile, as it is {}", entry.id,
                      entry.status == Status::kOk ? "only timed" : to_string(entry.status));
      continue;
    }
    if (seen.profile.has_flops && !seen.profile.limits && !entry.settings.is_on_gpu() &&
        is_this_machine(environment))
      seen.profile.limits = known_peaks().for_threads(entry.settings.threads.value_or(1));
    cases.push_back({std::move(seen), SavedCommand::of(result, entry), entry.workload});
  }
  if (cases.empty()) refuse_file(file.string() + " has no profile");
  return cases;
}

/// Throws an InputError, whose reason is `not_a_trace` unless the file is some other document.
std::vector<ObservedCase> observe_document(const fs::path& file, const std::string& not_a_trace) {
  std::optional<Result> result;
  try {
    const Json document = read_document(file);
    if (document.contains("self_total_us") && document.contains("rows")) {
      return {{{.id = file.string(),
                .profile = without_stall(parse_versioned<Profile>(document, file, "profile"))}}};
    }
    result = parse_result(document, file);
  } catch (const InputError& error) {
    refuse_file(is_stream(file) || file.extension() == ".gz" ? not_a_trace : error.what());
  }
  return observe_result(*result, file);
}

}  // namespace

std::vector<ObservedCase> read_observations(const fs::path& file) {
  ReadTrace trace;
  try {
    trace = read_chrome_trace(file, {.inputs = true, .stacks = true});
  } catch (const InputError& error) {
    return observe_document(file, error.what());
  }
  for (const std::string& warning : trace.warnings) print_warning(warning);
  if (!has_item(trace.timeline.events, Category::kOperator, &Event::category) &&
      !has_device_work(trace.timeline))
    refuse_file(file.string() + " has no operators of PyTorch");
  attribute(trace.timeline, kDefaultStackDepth);
  leave_out_earlier_work(trace.timeline);
  std::vector<ObservedCase> cases;
  cases.push_back({observe_trace(trace.timeline, file.string())});
  return cases;
}

}  // namespace userbench
