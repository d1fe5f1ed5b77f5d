#include "results/result.hpp"

#include <algorithm>
#include <array>

namespace userbench {
namespace {

constexpr std::array<std::string_view, 6> kStatusNames{"pending", "ok",          "failed",
                                                       "timeout", "unsupported", "interrupted"};

}  // namespace

std::string_view to_string(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

std::optional<Status> parse_status(std::string_view text) {
  const auto* found = std::ranges::find(kStatusNames, text);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

std::vector<double> CaseResult::steps_ms() const {
  std::vector<double> all;
  for (const ProcessSamples& process : processes) {
    all.insert(all.end(), process.steps_ms.begin(), process.steps_ms.end());
  }
  return all;
}

bool Result::succeeded() const {
  const auto count = [&](Status status) {
    return std::ranges::count(cases, status, &CaseResult::status);
  };
  return count(Status::kOk) > 0 &&
         count(Status::kOk) + count(Status::kUnsupported) == std::ssize(cases);
}

}  // namespace userbench
