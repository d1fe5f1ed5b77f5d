#include "analysis/statistics/sequential.hpp"

namespace userbench {

std::optional<double> interim_share(std::size_t samples) {
  // Checks come at 5, 7, 10, 14, 20 ... samples, and each takes a quarter of what is left.
  double left = 1 - kFinalShare;
  for (std::size_t look = kFirstLook; look <= samples; look += ((2 * look) + 3) / 5) {
    if (look == samples) return left / 4;
    left -= left / 4;
  }
  return std::nullopt;
}

}  // namespace userbench
