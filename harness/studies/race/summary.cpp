#include "studies/race/summary.hpp"

#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "results/metrics.hpp"

namespace userbench {
namespace {

Fields settings_of(const Racer& racer) {
  Fields settings = racer.result.settings.saved();
  if (racer.spec.subject.model && !racer.spec.settings.test.empty())
    settings.emplace("backend", kEagerBackend);
  return settings;
}

/// Returns a name such as "onnxruntime int8 threads=2", with the other settings that differ.
std::string name_of(const Racer& racer, const std::vector<Racer>& racers) {
  const Fields settings = settings_of(racer);
  if (!settings.contains("backend")) return racer.result.id;
  std::vector<std::string> words{to_text(settings.at("backend")), racer.result.settings.precision};
  if (std::ranges::any_of(racers, [&](const Racer& other) {
        return other.spec.subject.name != racer.spec.subject.name;
      }))
    words.insert(words.begin(), racer.spec.subject.name);
  for (const auto& [key, value] : racer.spec.settings.saved()) {
    if (key != "backend" && key != "precision" && racer.spec.keys_in_id.contains(key))
      words.push_back(fmt::format("{}={}", key, to_text(value)));
  }
  return join(words, " ");
}

void add_standing(RaceEntry& entry, std::size_t position, const Standings& standings) {
  const std::optional<Evidence> evidence = standings.against_reference(position);
  if (!evidence) return;
  entry.value = standings.value_of(position);
  if (standings.series().unit == "ms") entry.latency_ms = entry.value;
  if (standings.series().quantity == quantity::kSustained)
    entry.latency_ms = standings.by(latency_series({})).value_of(position);
  entry.speedup = std::exp(-evidence->log_ratio);
  if (evidence->interval)
    entry.interval = {std::exp(-evidence->interval->high), std::exp(-evidence->interval->low)};
}

std::vector<Metric> metrics_of(const RaceEntry& entry, const Series& ranked) {
  std::vector<Metric> metrics;
  const auto add = [&](const Series& series, std::optional<double> value) {
    if (value)
      metrics.push_back({entry.id + '_' + series.name,
                         *value,
                         {},
                         {entry.id, series.unit, series.better, series.quantity}});
  };
  if (ranked.quantity == quantity::kSustained) add(latency_series({}), entry.latency_ms);
  add(ranked, entry.value);
  add({"speedup", "speedup", "x", Better::kHigher}, entry.speedup);
  if (entry.output_error > 0) add({"error", "error"}, entry.output_error);
  if (entry.peak_rss_bytes) {
    const Series memory = peak_memory_series(*entry.peak_rss_bytes);
    add(memory, memory.samples.front());
  }
  return metrics;
}

/// An entry shares the rank of the one before it, unless it can be told from the first of that
/// rank, or from its first accurate one, whose figure may be far more exact.
void rank(std::vector<RaceEntry>& entries, const std::vector<std::size_t>& order,
          const Standings& standings) {
  std::optional<std::size_t> leader;
  std::optional<std::size_t> best_accurate;
  for (int place = 1; const std::size_t index : order) {
    RaceEntry& entry = entries[index];
    if (!entry.speedup) return;
    if (leader && !standings.can_tell_apart(*leader, index) &&
        !standings.can_tell_apart(best_accurate.value_or(*leader), index)) {
      entry.rank = entries[*leader].rank;
      entry.tied = entries[*leader].tied = true;
    } else {
      entry.rank = place;
      leader = index;
      best_accurate.reset();
    }
    if (entry.accurate && !best_accurate) best_accurate = index;
    ++place;
  }
}

}  // namespace

void summarize_race(Result& summary, const std::vector<Racer>& racers, const Standings& standings) {
  std::vector<RaceEntry> entries;
  summary.cases.clear();
  for (const Racer& racer : racers) {
    CaseResult& result = summary.cases.emplace_back(racer.result);
    RaceEntry& entry = entries.emplace_back(racer.entry);
    std::tie(entry.id, entry.status, entry.error, entry.command) =
        std::tie(result.id, result.status, result.error, result.command);
    entry.name = name_of(racer, racers);
    entry.settings = settings_of(racer);
    entry.processes = static_cast<int>(result.processes.size());
    entry.accurate = entry.accurate && entry.status == Status::kOk;
    if (entry.status == Status::kOk) add_standing(entry, entries.size() - 1, standings);
    result.metrics = metrics_of(entry, standings.series());
  }
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t index) { return entries[index].speedup; });
  rank(entries, order, standings);

  Race& race = summary.race ? *summary.race : summary.race.emplace();
  race.reference = entries.front().id;
  race.entries = mapped(order, [&](std::size_t index) { return entries[index]; });
  // A tie goes to the reference, as the user need change nothing to have that.
  const auto winner = std::ranges::find_if(order, [&](std::size_t index) {
    const RaceEntry& entry = entries[index];
    return entry.accurate && entry.speedup &&
           (index == 0 ||
            (entry.rank != entries.front().rank && standings.can_tell_apart(0, index)));
  });
  race.winner = winner == order.end() ? "" : entries[*winner].id;
}

}  // namespace userbench
