#pragma once

#include "run/driver.hpp"
#include "userbenchmark/serve/capacity.hpp"

namespace userbench::serve {

/// Returns the case's target, if it searches for a capacity.
std::optional<Target> target_of(const CaseSpec& spec);

/// What a case measured. A search reports the figures of the highest rate that held.
struct Served {
  std::vector<LoadPoint> loads;
  LoadPoint reported;
  std::optional<double> capacity;
  /// The capacity that a simulation gives for the times of the reported stream.
  std::optional<double> estimate;
  /// A capacity that rests on too few requests has another name, and no gate counts it.
  bool is_confirmed = true;
  /// The target's percentile, and the latency at it when the target last held.
  std::optional<std::pair<double, double>> reached;
  std::vector<std::string> warnings;
  /// This is set if a request of any stream failed.
  std::string failure;
  std::optional<std::int64_t> peak_rss_bytes;
  std::int64_t children_peak_bytes = 0;

  /// Sums a count over all the streams, or gives the reported one's if there was no search.
  [[nodiscard]] std::int64_t total(std::int64_t LoadPoint::* count) const;
  /// The primary series comes first.
  [[nodiscard]] std::vector<Series> series() const;
};

/// A loaded worker, to which a case sends its streams of requests.
class Service {
 public:
  /// Warms the worker up for about that long, and learns what one request takes alone.
  Service(Worker& worker, const CaseSpec& spec, double warm_up_s, PhaseObserver observe);

  Served measure(double budget_s);

 private:
  [[nodiscard]] QueueModel model_of_last() const {
    return {common_, last_, has_constant_arrivals()};
  }
  [[nodiscard]] bool has_constant_arrivals() const {
    return spec_.settings.others.contains("arrivals");
  }
  LoadPoint play(const TrafficRequest& request);
  LoadPoint closed_loop(int clients, double seconds, std::int64_t fewest, std::int64_t most);
  LoadPoint open_loop(double rate, std::int64_t requests);
  Served search(const Target& target, double budget_s);

  Worker& worker_;
  const CaseSpec& spec_;
  PhaseObserver observe_;
  /// What all the streams have in common.
  TrafficRequest common_;
  LoadPoint alone_;
  /// The usual latency of one request alone at each shape, with the shortest first.
  std::vector<double> shapes_alone_ms_;
  Traffic last_;
  std::string first_error_;
};

}  // namespace userbench::serve
