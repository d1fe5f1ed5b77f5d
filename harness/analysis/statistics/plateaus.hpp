#pragma once

#include <cstddef>
#include <vector>

// Finds where noisy series changed for good. docs/methods.md gives the method.
namespace userbench {

/// A stretch over which a series held its level.
struct Plateau {
  std::size_t begin = 0;
  std::size_t end = 0;
  double level = 0;
  /// The standard deviation of the plateau's points, without outliers.
  double noise = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// The fewest points that make a level lasting. Two bad runs in a row are too common in a suite.
inline constexpr std::size_t kShortestPlateau = 3;

/// Splits each series of logarithms, none of them empty, at its steps. The series come from one
/// machine, and share one budget of false alerts. A gap between two plateaus is a drift.
std::vector<std::vector<Plateau>> find_plateaus(const std::vector<std::vector<double>>& suite);

}  // namespace userbench
