#pragma once

#include "results/result.hpp"

namespace userbench {

/// The streams of requests that differ only in how much load they sent, by rising throughput.
struct LoadCurve {
  std::string name;
  std::vector<LoadPoint> points;

  JSON_MEMBERS(name, points)
};

/// Returns no curve unless the result has at least two points.
std::vector<LoadCurve> load_curves(const Result& result);

/// Names the case with the highest capacity, if there are several to choose from.
std::string describe_best_capacity(const Result& result);

/// Draws the curves for a terminal, and says which case is best.
std::string render_loads(const Result& result);

}  // namespace userbench
