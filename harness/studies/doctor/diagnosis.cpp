#include "studies/doctor/diagnosis.hpp"

#include "base/text.hpp"
#include "base/text_table.hpp"
#include "base/units.hpp"
#include "os/console.hpp"
#include "run/steps/step_driver.hpp"
#include "studies/experiment/live_variant.hpp"

namespace userbench {
namespace {

using enum TextTable::Align;

std::string title_of(const Check& check) {
  std::string title = check.name == "smt" ? "SMT" : check.name;
  std::ranges::replace(title, '_', ' ');
  return title;
}

std::string render_checks(const std::vector<Check>& checks) {
  TextTable table({{"Check", kLeft}, {"For measuring", kLeft}, {"Found", kLeft}});
  std::string fixes;
  for (const Check& check : checks) {
    table.add_row({title_of(check), std::string(to_string(check.fitness)), check.finding});
    if (check.fitness == Fitness::kBad)
      fixes += fmt::format("\n{}: {}\n", title_of(check), check.harm);
    if (!check.command.empty()) fixes += fmt::format("  {}\n", check.command);
  }
  return table.fitted(terminal_width()).render() + fixes;
}

std::string render_peaks(const Diagnosis& diagnosis) {
  const MachinePeaks& peaks = diagnosis.peaks;
  TextTable table({{"Peak", kLeft}, {"float32 GFLOP/s"}, {"Memory GB/s"}});
  const auto add = [&](int threads, const Limits& limits) {
    table.add_row({format_count(static_cast<std::size_t>(threads), "thread"),
                   format_significant(limits.gigaflops), format_significant(limits.gigabytes)});
  };
  add(1, peaks.one_thread);
  if (peaks.threads > 1) add(peaks.threads, peaks.all_threads);
  if (const std::optional<Limits>& gpu = diagnosis.gpu_limits) {
    table.add_row({diagnosis.gpu + ", with TF32", format_significant(gpu->gigaflops),
                   format_significant(gpu->gigabytes)});
  }
  return table.fitted(terminal_width()).render();
}

std::string render_resolution(const Diagnosis& diagnosis) {
  if (!diagnosis.resolution) {
    return fmt::format("The smallest change that 'ab' can resolve is unknown: {}\n",
                       printable(diagnosis.resolution_error));
  }
  const Resolution& found = *diagnosis.resolution;
  return fmt::format(
      "In {:g} s, 'ab' can resolve a change of about {:.1f}% here.\nThat is for {} ({} a step), "
      "from {} of identical processes.\n",
      found.budget_s, 100 * found.smallest_change, found.id, format_duration(found.step_ms),
      format_count(found.pairs, "pair"));
}

}  // namespace

void add_gpu(Diagnosis& diagnosis, const CaseSpec& spec) {
  StepDriver driver;
  LiveVariant live({.spec = spec}, driver);
  live.load("/dev/null", CaseDeadline(std::nullopt));
  diagnosis.gpu = field<std::string>(live.facts().loaded.settings, "gpu").value_or("");
  diagnosis.gpu_limits = live.record(1, {.flops = true, .trace = false}).limits;
}

std::string render_diagnosis(const Diagnosis& diagnosis) {
  return fmt::format("{} ({})\n\n{}\n{}\n{}",
                     field<std::string>(diagnosis.machine, "cpu_model").value_or("Unknown CPU"),
                     to_text(diagnosis.machine.at("machine")), render_checks(diagnosis.checks),
                     render_peaks(diagnosis), render_resolution(diagnosis));
}

}  // namespace userbench
