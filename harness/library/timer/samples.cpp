#include "library/timer/samples.hpp"

#include "library/counting/function_names.hpp"

namespace userbench {

Settings settings_of(const TaskSpec& task) {
  Fields settings{{"stmt", task.stmt},
                  {"setup", task.setup},
                  {"label", task.label},
                  {"global_setup", task.global_setup},
                  {"sub_label", task.sub_label},
                  {"description", task.description},
                  {"env", task.env}};
  std::erase_if(settings, [](const auto& entry) { return to_text(entry.second).empty(); });
  return {.threads = task.num_threads, .others = settings};
}

ProcessSamples samples_of(const Measurement& measurement) {
  ProcessSamples samples{.steps_ms = measurement.times(),
                         .stop_reason = "budget",
                         .runs_per_step = measurement.number_per_run};
  for (double& time : samples.steps_ms) time *= 1e3;
  return samples;
}

ProcessSamples samples_of(const CallgrindStats& stats) {
  InstructionCounts counts{.runs = stats.number_per_run,
                           .isa = stats.isa,
                           .total = stats.counts(),
                           .denoised = stats.counts(true)};
  for (const auto& [count, function] : stats.stats())
    counts.functions[brief_name(function)] += count;
  for (const auto& [count, function] : stats.stats(true)) {
    const std::string name = brief_name(function);
    if (name.starts_with("at::_ops::") && name.ends_with("::call")) counts.operators[name] += count;
  }
  return {.stop_reason = "number", .instructions = std::move(counts)};
}

Measurement measurement_of(const CaseResult& entry) {
  Measurement measurement{.raw_times = entry.steps_ms()};
  if (!entry.processes.empty())
    measurement.number_per_run = entry.processes.front().runs_per_step.value_or(1);
  for (double& time : measurement.raw_times)
    time *= static_cast<double>(measurement.number_per_run) / 1e3;
  return measurement;
}

}  // namespace userbench
