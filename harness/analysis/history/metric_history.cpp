#include "analysis/history/metric_history.hpp"

#include <cmath>

#include "analysis/compare/policy.hpp"
#include "base/sequences.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "os/time/utc.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

bool any_names(const std::vector<std::string>& globs, const std::string& name) {
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const auto& glob) { return glob_names(glob, name); });
}

bool has_all(const Fields& fields, const std::vector<std::pair<std::string, std::string>>& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& pair) {
    const auto found = fields.find(pair.first);
    return found != fields.end() && glob_names(pair.second, to_text(found->second));
  });
}

/// Looks up each environment's track once, and not for each of its many readings.
class Tracks {
 public:
  const Track& of(const Reading& reading) {
    const Fields& environment = environment_of(reading);
    const Track*& known = by_environment_[&environment];
    if (known == nullptr) known = &*all_.emplace(reading.run->result, environment).first;
    return *known;
  }

 private:
  std::set<Track> all_;
  std::unordered_map<const Fields*, const Track*> by_environment_;
};

void split_by_track(const MetricSeries& series, Tracks& tracks,
                    std::vector<MetricHistory>& histories) {
  std::map<std::tuple<const Track*, std::string_view, std::string_view>, std::size_t> positions;
  for (const Reading& reading : series.readings) {
    const double value = reading.number().value_or(0);
    if (value <= 0) continue;
    const MetricInfo& info = reading.metric->info;
    const Track& track = tracks.of(reading);
    const std::string& name = info.quantity.empty() ? reading.metric->key : info.quantity;
    const auto [position, is_new] =
        positions.try_emplace({&track, name, info.unit}, histories.size());
    if (is_new) histories.push_back({.track = track});
    histories[position->second].readings.push_back(reading);
    histories[position->second].logs.push_back(std::log(value));
  }
}

/// Returns the logarithm of the product of a time and a rate, if it stays the same from run to
/// run.
std::optional<double> steady_product(const MetricHistory& latency, const MetricHistory& rate) {
  constexpr double kLargestDisagreement = 0.1;
  const std::string& measured = rate.info().quantity;
  if ((measured != quantity::kThroughput && !is_work_rate(measured)) ||
      !std::ranges::equal(latency.readings, rate.readings, {}, &Reading::owner, &Reading::owner))
    return std::nullopt;
  std::vector<double> products = latency.logs;
  std::ranges::transform(products, rate.logs, products.begin(), std::plus{});
  if (quantile(products, 0.98) - quantile(products, 0.02) > kLargestDisagreement)
    return std::nullopt;
  return median(products);
}

void add_plateaus(std::vector<MetricHistory>& histories) {
  std::map<Track, std::vector<MetricHistory*>> suites;
  for (MetricHistory& history : histories)
    if (!history.restates) suites[history.track].push_back(&history);
  for (const auto& [track, suite] : suites) {
    std::vector<std::vector<Plateau>> plateaus = find_plateaus(mapped(suite, &MetricHistory::logs));
    for (std::size_t index = 0; index < suite.size(); ++index)
      suite[index]->plateaus = std::move(plateaus[index]);
  }
  for (MetricHistory& history : histories) {
    if (!history.restates) continue;
    const MetricHistory& latency = histories[*history.restates];
    const double product = *steady_product(latency, history);
    history.plateaus = latency.plateaus;
    for (Plateau& plateau : history.plateaus) plateau.level = product - plateau.level;
  }
}

}  // namespace

Track::Track(const Result& run, const Fields& environment)
    : tool(run.producer),
      suite(run.name),
      machine(field<std::string>(environment, "machine").value_or("")),
      branch(field<std::string>(environment, "branch").value_or("")) {}

std::string Track::describe() const {
  std::string text = tool == Producer::kTorchBench ? "TorchBench's " + suite : suite;
  if (!machine.empty()) text += " on " + machine;
  return branch.empty() ? text : text + ", branch " + branch;
}

bool Selection::wants(const Track& track) const {
  return any_names(machines, track.machine) && any_names(branches, track.branch) &&
         any_names(tools, std::string(to_string(track.tool)));
}

void Selection::narrow(Result& run) const {
  for (CaseResult& entry : run.cases) {
    if (any_names(metrics, entry.id)) continue;
    std::erase_if(entry.metrics,
                  [&](const Metric& metric) { return !any_names(metrics, metric.key); });
  }
  // A case that failed has no metrics, and must not go unseen for that.
  const auto is_named = [&](const CaseResult& entry) {
    return !entry.metrics.empty() || any_names(metrics, entry.id) ||
           std::ranges::any_of(metric_kinds(), [&](const MetricKind& kind) {
             return !kind.option.empty() &&
                    any_names(metrics, entry.id + '_' + std::string(kind.name));
           });
  };
  std::erase_if(run.cases, [&](const CaseResult& entry) {
    return !is_named(entry) || !has_all(entry.settings.saved(), settings) ||
           !wants({run, run.environment_of(entry)});
  });
}

void Selection::narrow(std::vector<SavedRun>& runs) const {
  std::erase_if(runs, [&](const SavedRun& saved) {
    const Result& run = saved.result;
    const auto is_wanted = [&](const CaseResult& entry) {
      return !entry.environment.empty() && wants({run, entry.environment});
    };
    return !has_all(run.tags, tags) ||
           !(wants({run, run.environment}) || std::ranges::any_of(run.cases, is_wanted));
  });
  if (metrics.empty() && settings.empty() && machines.empty() && branches.empty()) return;
  for (SavedRun& run : runs) narrow(run.result);
}

std::string MetricHistory::identity() const {
  std::vector<std::string> parts{info().quantity.empty() ? key() : info().quantity,
                                 std::string(to_string(track.tool)), track.suite, track.machine,
                                 track.branch};
  for (const auto& [name, value] : identity_of(*readings.back().owner).saved())
    parts.push_back(name + '=' + to_text(value));
  return join(parts, "\n");
}

std::vector<MetricHistory> metric_histories(const std::vector<SavedRun>& runs) {
  std::vector<MetricHistory> histories;
  Tracks tracks;
  for (const CaseSeries& entry : series_by_case(runs)) {
    const std::size_t first = histories.size();
    for (const MetricSeries& series : entry.metrics) split_by_track(series, tracks, histories);
    std::multimap<Track, std::size_t> times;
    for (std::size_t index = first; index < histories.size(); ++index) {
      const std::string& measured = histories[index].info().quantity;
      if (measured == quantity::kLatency || measured == quantity::kSustained)
        times.emplace(histories[index].track, index);
    }
    for (MetricHistory& rate : std::span(histories).subspan(first)) {
      for (auto [time, end] = times.equal_range(rate.track); time != end; ++time)
        if (!rate.restates && steady_product(histories[time->second], rate))
          rate.restates = time->second;
    }
  }
  add_plateaus(histories);
  return histories;
}

const Fields& environment_of(const Reading& reading) {
  return reading.run->result.environment_of(*reading.owner);
}

std::optional<std::string> commit_in(const Fields& environment) {
  for (const char* key : {"commit", "git_commit_hash", "pytorch_git_version"}) {
    if (!environment.contains(key)) continue;
    const std::optional<std::string> commit = field<std::string>(environment, key);
    return commit == "Unknown" ? std::nullopt : commit;
  }
  return std::nullopt;
}

std::optional<std::string> time_of(const SavedRun& run) {
  const std::optional<std::time_t> time = parse_compact_utc(run.time);
  return time ? std::optional(iso_utc(*time)) : std::nullopt;
}

}  // namespace userbench
