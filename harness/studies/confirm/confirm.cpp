#include "studies/confirm/confirm.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/units.hpp"
#include "os/machine/machine.hpp"
#include "present/comparison/wording.hpp"
#include "studies/ab/planning.hpp"
#include "studies/bisect/search.hpp"
#include "studies/experiment/saved_command.hpp"

namespace userbench {
namespace {

using enum Confirmation::Outcome;

struct LiveCheck {
  Comparison comparison;
  /// The worker that both commits ran, if neither holds it.
  std::string shared_worker;
};

LiveCheck measure_commits(const Change& alert, const Options& given, double threshold) {
  if (alert.series->track.tool != Producer::kUserbench)
    throw InputError("another tool measured it");
  auto [suite, options] = read_saved_command(
      SavedCommand::of(alert.first_settled().run->result, *alert.first_settled().owner), given);
  const Repository repository = Repository::of_current_folder();
  const auto commit_of = [&](const Reading& reading) {
    const std::optional<std::string> commit = commit_in(environment_of(reading));
    if (!commit) throw InputError("{} names no commit", reading.run->file.filename().string());
    return repository.resolve({*commit, reading.run->file.filename()});
  };
  const std::array commits{commit_of(alert.last_before()), commit_of(alert.first_settled())};
  const std::string series = alert.series->key().substr(alert.series->info().case_id.size() + 1);
  options.add({.key = "metrics"}, {series, "its metric"});
  // The latency has not moved with it, so the work may recur only once in all the nightly's steps.
  if (const auto steps = alert.first_settled().owner->longest_period;
      steps && is_speed(series) && series != quantity::kLatency)
    options.add({.key = "niter"}, {std::to_string(*steps), "its result"});
  AbPlan plan = plan_ab(suite, options,
                        {workspace_of(repository, commits[0], options),
                         workspace_of(repository, commits[1], options)});
  plan.policy = {.threshold = threshold};
  plan.title = alert.id;
  plan.follows = series;
  plan.outputs = OutputRule::kIgnore;
  plan.warns_of_same_code = false;
  for (const AbSide& side : plan.sides) side.plan.require_engines();
  LiveCheck live;
  const fs::path worker = plan.sides[kTreatment].plan.cases.front().engine.worker;
  plan.on_shared_file = [&](const std::string& file) {
    if (worker.filename() == fs::path(file).filename()) live.shared_worker = file;
  };
  live.comparison = measure_ab(plan, *suite.make_driver(), plan.sides[kTreatment].plan.destination);
  return live;
}

/// Returns what else may have caused the alert, which a comparison of its commits here cannot see.
std::optional<std::string> other_cause(const Change& alert, const LiveCheck& live) {
  for (const Difference& difference : alert.differences) {
    if (difference.field == "workload" &&
        has_item(live.comparison.differences, "workload", &Difference::field))
      continue;
    if (!difference.field.starts_with("tag"))
      return "something else changed as well: " + describe_difference(difference);
  }
  if (field<bool>(environment_of(alert.first_settled()), "dirty") == true)
    return "the alert is from a tree with uncommitted changes";
  if (!live.shared_worker.empty())
    return fmt::format("neither commit holds its worker, {}; give --build to make that inside them",
                       live.shared_worker);
  const auto nightly = field<std::string>(environment_of(alert.first_settled()), "cpu_model");
  if (nightly && nightly != field<std::string>(describe_machine(), "cpu_model"))
    return "the alert is from another CPU, " + *nightly;
  return std::nullopt;
}

Confirmation judge_alert(const Change& alert, const LiveCheck& check, double threshold) {
  const Comparison& live = check.comparison;
  const auto row = std::ranges::find_if(live.rows, [&](const ComparisonRow& each) {
    return each.info.quantity == alert.series->info().quantity;
  });
  if (row == live.rows.end() || !row->interval || row->verdict >= Verdict::kMissing)
    return {kUnmeasured, (row == live.rows.end() ? live.rows.front() : *row).note};
  std::string figure =
      fmt::format("measured live, the two commits differ by {} ({} to {})",
                  format_change(row->ratio.value_or(1)), format_change(row->interval->low),
                  format_change(row->interval->high));
  // An alert on memory must not hide that the same commits are slower too.
  const auto slower = std::ranges::find_if(live.rows, [](const ComparisonRow& each) {
    return is_speed(each.info.quantity) && each.verdict == Verdict::kRegressed;
  });
  const bool is_of_speed = is_speed(row->info.quantity);
  if (slower != live.rows.end() && (!is_of_speed || row->verdict != Verdict::kRegressed))
    figure += fmt::format(", and {} regressed by {}", slower->metric,
                          format_change(slower->ratio.value_or(1)));
  // One alert stands for all the measures of speed, so any of them confirms it.
  if (row->verdict == Verdict::kRegressed || (is_of_speed && slower != live.rows.end()))
    return {kConfirmed, figure};
  const double worst = row->info.better == Better::kLower ? std::log(row->interval->high)
                                                          : -std::log(row->interval->low);
  const double limit = std::log1p(threshold);
  if (worsening(*row) > limit || worst > std::max(limit, std::abs(std::log(alert.ratio())) / 2))
    return {kUnmeasured, figure + ", which is too rough to tell; raise --budget"};
  if (const std::optional<std::string> cause = other_cause(alert, check))
    return {kUnexplained, fmt::format("{}, but {}", figure, *cause)};
  return {kDismissed, figure};
}

}  // namespace

Confirmation confirm_alert(const Change& alert, const Options& options, double threshold) try {
  return judge_alert(alert, measure_commits(alert, options, threshold), threshold);
} catch (const Failure& error) {
  return {kUnmeasured, join(split(error.what(), '\n'), "; ")};
} catch (const CaseStop& stop) {
  return {kUnmeasured, stop.what()};
}

}  // namespace userbench
