#pragma once

#include <map>

#include "analysis/compare/paired.hpp"
#include "studies/experiment/turns.hpp"

namespace userbench {

/// What one lineup measured, by the position of each variant in it.
struct Sample {
  Heap heap = Heap::kOrdinary;
  std::map<std::size_t, TimedProcess> processes;
};

/// All the samples of an experiment. Those of one heap count, and are the ones meant below.
class SampleTally {
 public:
  void add(Sample sample) { samples_.push_back(std::move(sample)); }
  void count_on(Heap heap) { heap_ = heap; }
  [[nodiscard]] Heap heap() const { return heap_; }
  /// Returns how many samples there are of any heap.
  [[nodiscard]] std::size_t size() const { return samples_.size(); }

  /// Returns the variant's processes, the oldest first.
  [[nodiscard]] std::vector<const TimedProcess*> processes(std::size_t variant) const;
  /// Returns what the variant's newest process told, which is nothing if it has none.
  [[nodiscard]] const ProcessFacts& facts(std::size_t variant) const;
  /// Returns each series that the variant or the baseline has measured, without its samples.
  [[nodiscard]] std::vector<Series> series(std::size_t variant) const;
  /// Returns a variant that was timed in some sample, and lacks the series there.
  [[nodiscard]] std::optional<std::size_t> lacking(std::size_t variant,
                                                   const std::string& name) const;

  /// Returns the series of two variants in each sample in which both have it. `heap` asks for
  /// the samples of that heap instead.
  [[nodiscard]] std::vector<PairSamples> pairs(std::size_t control, std::size_t treatment,
                                               const std::string& name,
                                               std::optional<Heap> heap = std::nullopt) const;

  /// Returns the logarithm of the ratio between a variant and the baseline that page faults may
  /// have made, as the mean over the samples on the ordinary heap.
  [[nodiscard]] double gap_from_page_faults(std::size_t variant) const;

 private:
  std::vector<Sample> samples_;
  Heap heap_ = Heap::kOrdinary;
};

/// Returns the typical value of one side of some pairs.
double typical_value(std::span<const PairSamples> pairs, std::vector<double> PairSamples::* side);

}  // namespace userbench
