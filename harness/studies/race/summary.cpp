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

void add_standing(RaceEntry& entry, const Evidence& evidence, double reference_cost,
                  const Series& primary) {
  const double cost = reference_cost * std::exp(evidence.log_ratio);
  entry.value = primary.better == Better::kLower ? cost : 1 / cost;
  if (primary.unit == "ms") entry.latency_ms = entry.value;
  entry.speedup = std::exp(-evidence.log_ratio);
  if (evidence.interval)
    entry.interval = {std::exp(-evidence.interval->high), std::exp(-evidence.interval->low)};
}

std::vector<Metric> metrics_of(const RaceEntry& entry, const Series& primary) {
  std::vector<Metric> metrics;
  const auto add = [&](const Series& series, std::optional<double> value) {
    if (value)
      metrics.push_back({entry.id + '_' + series.name,
                         *value,
                         {},
                         {entry.id, series.unit, series.better, series.quantity}});
  };
  add(primary, entry.value);
  add({"speedup", "speedup", "x", Better::kHigher}, entry.speedup);
  if (entry.output_error > 0) add({"error", "error"}, entry.output_error);
  if (entry.peak_rss_bytes) {
    const Series memory = peak_memory_series(*entry.peak_rss_bytes);
    add(memory, memory.samples.front());
  }
  return metrics;
}

/// An entry shares the rank of the one before it, unless it can be told from the first of that
/// rank.
void rank(std::vector<RaceEntry>& entries, const std::vector<std::size_t>& order,
          const Standings& standings) {
  std::optional<std::size_t> leader;
  for (int place = 1; const std::size_t index : order) {
    RaceEntry& entry = entries[index];
    if (!entry.speedup) return;
    if (leader && !standings.can_tell_apart(*leader, index)) {
      entry.rank = entries[*leader].rank;
      entry.tied = entries[*leader].tied = true;
    } else {
      entry.rank = place;
      leader = index;
    }
    ++place;
  }
}

}  // namespace

void summarize_race(Result& summary, const std::vector<Racer>& racers, const Standings& standings,
                    const Series& primary) {
  std::vector<RaceEntry> entries;
  summary.cases.clear();
  for (const Racer& racer : racers) {
    const std::optional<Evidence> evidence = standings.against_reference(entries.size());
    CaseResult& result = summary.cases.emplace_back(racer.result);
    RaceEntry& entry = entries.emplace_back(racer.entry);
    std::tie(entry.id, entry.status, entry.error, entry.command) =
        std::tie(result.id, result.status, result.error, result.command);
    entry.name = name_of(racer, racers);
    entry.settings = settings_of(racer);
    entry.processes = static_cast<int>(result.processes.size());
    entry.accurate = entry.accurate && entry.status == Status::kOk;
    if (evidence && entry.status == Status::kOk)
      add_standing(entry, *evidence, standings.reference_cost(), primary);
    result.metrics = metrics_of(entry, primary);
  }
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t index) { return entries[index].speedup; });
  rank(entries, order, standings);

  Race& race = summary.race ? *summary.race : summary.race.emplace();
  race.reference = entries.front().id;
  race.entries = mapped(order, [&](std::size_t index) { return entries[index]; });
  const auto winner = std::ranges::find_if(
      race.entries, [](const RaceEntry& entry) { return entry.accurate && entry.speedup; });
  race.winner = winner == race.entries.end() ? "" : winner->id;
}

}  // namespace userbench
