#include "studies/experiment/live_pair.hpp"

#include <fmt/format.h>

namespace userbench {
namespace {

void blaming(std::size_t side, const std::function<void()>& work) {
  const Outcome outcome = outcome_of(work);
  if (outcome.status != Status::kOk)
    throw CaseStop(outcome.status, fmt::format("{}: {}", kSideNames.at(side), outcome.error));
}

}  // namespace

LivePair::LivePair(const BothSides<Variant>& variants, const BothSides<fs::path>& logs,
                   const CaseDeadline& deadline, std::size_t first) {
  // They start and load at the same time, which halves the cost of a pair.
  const std::array order{first, 1 - first};
  for (const std::size_t side : order) {
    blaming(side, [&] {
      sides_.at(side) = std::make_unique<LiveSide>(variants.at(side), logs.at(side), deadline);
    });
  }
  for (const std::size_t side : order) blaming(side, [&] { sides_.at(side)->start_loading(); });
  // The control first, so that a case which neither side supports is blamed on it.
  for (const std::size_t side : kSides) blaming(side, [&] { sides_.at(side)->finish_loading(); });
}

std::vector<double> LivePair::step(std::size_t side, int count) {
  std::vector<double> steps_ms;
  blaming(side, [&] { steps_ms = sides_.at(side)->step(count); });
  return steps_ms;
}

Profile LivePair::profile(std::size_t side, int count) {
  Profile profile;
  blaming(side, [&] { profile = sides_.at(side)->profile(count); });
  return profile;
}

std::optional<Outputs> LivePair::outputs(std::size_t side) {
  std::optional<Outputs> outputs;
  blaming(side, [&] { outputs = sides_.at(side)->outputs({}); });
  return outputs;
}

}  // namespace userbench
