#include "experiment/live_pair.hpp"

#include <fmt/format.h>

namespace userbench {

template <class Work>
void LivePair::blaming(std::size_t side, const Work& work) {
  const Outcome outcome = outcome_of([&] { work(workers_.at(side)); });
  if (outcome.status != Status::kOk)
    throw CaseStop(outcome.status, fmt::format("{}: {}", kSideNames.at(side), outcome.error));
}

template <class Work>
void LivePair::in_turn(std::size_t side, const Work& work) {
  blaming(side, [&](auto& worker) {
    worker->resume();
    work(*worker);
    worker->pause();
  });
}

LivePair::LivePair(const BothSides<Variant>& variants, const CaseFiles& files,
                   const CaseDeadline& deadline, std::size_t first) {
  // They start and load at the same time, which halves the cost of a pair.
  const std::array order{first, 1 - first};
  for (const std::size_t side : order) {
    blaming(side, [&](auto& worker) {
      worker = std::make_unique<RemoteWorker>(variants.at(side).worker,
                                              files.log(kSideNames.at(side)), deadline);
    });
  }
  for (const std::size_t side : order) {
    blaming(side, [&](auto& worker) {
      environments_.at(side) = worker->describe().environment;
      worker->start_loading(variants.at(side).planned.load);
    });
  }
  // The control first, so that a case which neither side supports is blamed on it.
  for (const std::size_t side : kSides)
    in_turn(side, [](RemoteWorker& worker) { worker.finish_loading(); });
}

std::vector<double> LivePair::step(std::size_t side, int count) {
  std::vector<double> steps_ms;
  in_turn(side, [&](Worker& worker) { steps_ms = worker.step({.count = count}).steps_ms; });
  return steps_ms;
}

Profile LivePair::profile(std::size_t side, int count) {
  Profile profile;
  in_turn(side, [&](Worker& worker) {
    worker.step({.count = count, .record = true, .options = {.shapes = true, .trace = false}});
    profile = worker.profile({});
  });
  return profile;
}

std::optional<Outputs> LivePair::outputs(std::size_t side) {
  std::optional<Outputs> outputs;
  in_turn(side, [&](Worker& worker) {
    try {
      outputs = worker.outputs({});
    } catch (const Unsupported&) {
      outputs.reset();
    }
  });
  return outputs;
}

}  // namespace userbench
