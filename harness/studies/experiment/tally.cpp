#include "studies/experiment/tally.hpp"

#include <cmath>

#include "analysis/statistics/estimate.hpp"

namespace userbench {
namespace {

const Series* series_in(const Sample& sample, std::size_t variant, const std::string& name) {
  const auto process = sample.processes.find(variant);
  return process == sample.processes.end() ? nullptr
                                           : find_item(process->second.series, name, &Series::name);
}

/// What a step allocates does not depend on the heap, and is measured in only some samples.
bool is_of_any_heap(const std::string& name) { return name == quantity::kAllocated; }

/// More work brings more faults, so only those count that are out of proportion to the time.
double gap_from_faults(const ProcessSamples& first, const ProcessSamples& second) {
  // A fault in a virtual machine takes up to this long, with the cold caches that follow it.
  constexpr double kSlowestFaultMs = 0.004;
  if (first.steps_ms.empty() || second.steps_ms.empty()) return 0;
  const auto step_ms = [](const ProcessSamples* own) { return mean(own->steps_ms); };
  const auto faults = [](const ProcessSamples* own) {
    return static_cast<double>(own->usage.page_faults.value_or(0)) /
           static_cast<double>(own->steps_ms.size());
  };
  const auto [quick, slow] = std::ranges::minmax({&first, &second}, {}, step_ms);
  if (step_ms(quick) <= 0) return 0;
  const double excess = faults(slow) - (faults(quick) * step_ms(slow) / step_ms(quick));
  const double without_ms = step_ms(slow) - (std::max(0.0, excess) * kSlowestFaultMs);
  return std::log(step_ms(slow) / std::max(step_ms(quick), without_ms));
}

}  // namespace

std::vector<const TimedProcess*> SampleTally::processes(std::size_t variant) const {
  std::vector<const TimedProcess*> all;
  for (const Sample& sample : samples_)
    if (sample.heap == heap_ && sample.processes.contains(variant))
      all.push_back(&sample.processes.at(variant));
  return all;
}

const ProcessFacts& SampleTally::facts(std::size_t variant) const {
  static const ProcessFacts kNothing;
  const std::vector<const TimedProcess*> all = processes(variant);
  return all.empty() ? kNothing : all.back()->facts;
}

std::vector<Series> SampleTally::series(std::size_t variant) const {
  std::vector<Series> all;
  for (const Sample& sample : samples_) {
    if (!sample.processes.contains(variant)) continue;
    for (const std::size_t source : {variant, std::size_t{0}}) {
      for (const Series& own : sample.processes.at(source).series)
        if (!has_item(all, own.name, &Series::name))
          all.push_back({own.name, own.quantity, own.unit, own.better});
    }
  }
  return all;
}

std::optional<std::size_t> SampleTally::lacking(std::size_t variant,
                                                const std::string& name) const {
  for (const Sample& sample : samples_) {
    if (!sample.processes.contains(variant) || is_of_any_heap(name)) continue;
    for (const std::size_t side : {variant, std::size_t{0}})
      if (series_in(sample, side, name) == nullptr) return side;
  }
  return std::nullopt;
}

std::vector<PairSamples> SampleTally::pairs(std::size_t control, std::size_t treatment,
                                            const std::string& name,
                                            std::optional<Heap> heap) const {
  std::vector<PairSamples> all;
  for (const Sample& sample : samples_) {
    const Series* before = series_in(sample, control, name);
    const Series* after = series_in(sample, treatment, name);
    if (before == nullptr || after == nullptr ||
        (sample.heap != heap.value_or(heap_) && !is_of_any_heap(name)))
      continue;
    all.push_back({before->samples, after->samples, before->unit == "ms",
                   before->quantity == quantity::kSustained});
  }
  return all;
}

double SampleTally::gap_from_page_faults(std::size_t variant) const {
  std::vector<double> gaps;
  for (const Sample& sample : samples_) {
    if (sample.heap == Heap::kOrdinary && sample.processes.contains(variant))
      gaps.push_back(
          gap_from_faults(sample.processes.at(0).steps, sample.processes.at(variant).steps));
  }
  return gaps.empty() ? 0 : mean(gaps);
}

double typical_value(std::span<const PairSamples> pairs, std::vector<double> PairSamples::* side) {
  std::vector<double> all;
  for (const PairSamples& pair : pairs)
    all += pair.adds_up ? std::vector{mean(pair.*side)} : pair.*side;
  // The heap makes some processes of a model far slower than others, and a median would flip
  // between the two kinds.
  return pairs.size() > 1 && pairs.front().adds_up ? estimate_trimmed_mean(all).center
                                                   : median(all);
}

}  // namespace userbench
