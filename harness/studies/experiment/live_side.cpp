#include "studies/experiment/live_side.hpp"

#include "run/steps/step_loop.hpp"

namespace userbench {

template <class Work>
auto LiveSide::awake(const Work& work) {
  instances_.resume();
  auto result = work();
  instances_.pause();
  return result;
}

LiveSide::LiveSide(const Variant& variant, const fs::path& log, const CaseDeadline& deadline)
    : variant_(variant), instances_(variant.worker, variant.planned.launch, log, deadline) {}

void LiveSide::start_loading() {
  environment_ = instances_.describe(variant_.planned.launch).front().environment;
  instances_.start_loading(variant_.planned.load);
}

void LiveSide::finish_loading() {
  awake([&] { return instances_.finish_loading(); });
}

std::vector<double> LiveSide::step(int count) {
  const auto by_instance = awake([&] { return step_together(instances_, count); });
  if (by_instance.size() == 1) return by_instance.front();
  std::vector<double> steps_ms(by_instance.front().size());
  const bool pools = variant_.pools_instances;
  for (std::size_t step = 0; step < steps_ms.size(); ++step) {
    double sum = 0;
    for (const std::vector<double>& own : by_instance) sum += pools ? 1 / own[step] : own[step];
    steps_ms[step] = pools ? 1 / sum : sum / static_cast<double>(by_instance.size());
  }
  return steps_ms;
}

Profile LiveSide::profile(int count) {
  return awake([&] {
    Worker& worker = instances_.at(0);
    worker.step({.count = count, .record = true, .options = {.shapes = true, .trace = false}});
    return worker.profile({});
  });
}

std::optional<Outputs> LiveSide::outputs(const OutputsRequest& request) {
  return awake([&]() -> std::optional<Outputs> {
    try {
      return instances_.at(0).outputs(request);
    } catch (const Unsupported&) {
      return std::nullopt;
    }
  });
}

}  // namespace userbench
