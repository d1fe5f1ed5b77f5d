#include "studies/experiment/tally.hpp"

namespace userbench {
namespace {

const Series* series_in(const Sample& sample, std::size_t variant, const std::string& name) {
  const auto process = sample.processes.find(variant);
  return process == sample.processes.end() ? nullptr
                                           : find_item(process->second.series, name, &Series::name);
}

/// What a step allocates does not depend on the heap, and is measured in only some samples.
bool is_of_any_heap(const std::string& name) { return name == quantity::kAllocated; }

}  // namespace

std::vector<const TimedProcess*> Tally::processes(std::size_t variant) const {
  std::vector<const TimedProcess*> all;
  for (const Sample& sample : samples_)
    if (sample.heap == heap_ && sample.processes.contains(variant))
      all.push_back(&sample.processes.at(variant));
  return all;
}

const ProcessFacts& Tally::facts(std::size_t variant) const {
  static const ProcessFacts kNothing;
  const std::vector<const TimedProcess*> all = processes(variant);
  return all.empty() ? kNothing : all.back()->facts;
}

std::vector<Series> Tally::series(std::size_t variant) const {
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

std::optional<std::size_t> Tally::lacking(std::size_t variant, const std::string& name) const {
  for (const Sample& sample : samples_) {
    if (!sample.processes.contains(variant) || is_of_any_heap(name)) continue;
    for (const std::size_t side : {variant, std::size_t{0}})
      if (series_in(sample, side, name) == nullptr) return side;
  }
  return std::nullopt;
}

std::vector<PairSamples> Tally::pairs(std::size_t control, std::size_t treatment,
                                      const std::string& name, std::optional<Heap> heap) const {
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

double typical_value(std::span<const PairSamples> pairs, std::vector<double> PairSamples::* side) {
  std::vector<double> all;
  for (const PairSamples& pair : pairs)
    all += pair.adds_up ? std::vector{mean(pair.*side)} : pair.*side;
  return median(all);
}

}  // namespace userbench
