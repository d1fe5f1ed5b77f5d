#include "run/steps/outputs.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "run/case_stop.hpp"

namespace userbench {
namespace {

constexpr OutputsRequest kOutputValues{.most = 65'536};
constexpr OutputsRequest kFewValues{.most = 256};

/// TorchScript runs its optimised graph from the third call on.
constexpr int kLaterStep = 3;
/// Gradients may be accumulated for many steps before the first update.
constexpr int kMostStepsToUpdate = 64;
constexpr double kLongestWaitForUpdateMs = 10'000;
constexpr double kLongestWaitForLossesMs = 5'000;

/// A backward pass and the updates magnify rounding errors, by up to this factor. The limit keeps
/// the tolerance below the error of a value that is missing altogether.
constexpr double kGrowthInTraining = 100;
constexpr double kLoosestTolerance = 0.9;

bool has_finite_value(const OutputSample& tensor) {
  return std::ranges::any_of(tensor.values, [](double value) { return std::isfinite(value); });
}

bool has_finite_values(const Outputs& outputs) {
  return std::ranges::any_of(outputs.tensors, has_finite_value);
}

Outputs outputs_if_any(Worker& worker) {
  Outputs outputs;
  const Outcome outcome = outcome_of([&] { outputs = worker.outputs(kOutputValues); });
  if (outcome.status != Status::kUnsupported) outcome.throw_unless_ok();
  return outputs;
}

bool have_same_shapes(const Outputs& first, const Outputs& second) {
  return std::ranges::equal(first.tensors, second.tensors, [](const auto& one, const auto& other) {
    return one.shape == other.shape && one.values.size() == other.values.size();
  });
}

/// Returns no tensors if nothing changed, or if lazy modules have only now made their weights.
Outputs update_between(const Outputs& before, Outputs after) {
  if (!have_same_shapes(before, after)) return {};
  bool has_changed = false;
  for (std::size_t index = 0; index < after.tensors.size(); ++index) {
    std::vector<double>& values = after.tensors[index].values;
    std::ranges::transform(values, before.tensors[index].values, values.begin(), std::minus{});
    has_changed |= std::ranges::any_of(values, [](double change) { return change != 0; });
  }
  return has_changed ? after : Outputs{};
}

/// The gap between two outputs, or how they differ in more than their values.
struct Distance {
  std::string mismatch;
  OutputGap gap;

  void widen_by(const Distance& other) {
    if (mismatch.empty()) mismatch = other.mismatch;
    const std::int64_t values = gap.finite_values + other.gap.finite_values;
    if (other.gap.relative_error() >= gap.relative_error()) gap = other.gap;
    gap.finite_values = values;
  }
};

Distance distance_between(const OutputSample& expected, const OutputSample& actual) {
  if (expected.shape != actual.shape)
    return {fmt::format("shape {} against {}", expected.shape, actual.shape)};
  // Workers may sample at different strides, and then share only some of their positions.
  const std::int64_t shared = std::lcm(expected.stride.value_or(1), actual.stride.value_or(1));
  const auto first_step = static_cast<std::size_t>(shared / expected.stride.value_or(1));
  const auto second_step = static_cast<std::size_t>(shared / actual.stride.value_or(1));
  OutputGap gap;
  for (std::size_t i = 0, j = 0; i < expected.values.size() && j < actual.values.size();
       i += first_step, j += second_step) {
    const double before = expected.values[i];
    const double after = actual.values[j];
    if (std::isfinite(before) != std::isfinite(after))
      return {"a value is finite on one side only"};
    if (!std::isfinite(before)) continue;
    // A mask fills outputs with a number such as -1e9, which says nothing of the others' scale.
    constexpr double kSmallestFill = 1e4;
    if (before != after || std::abs(before) < kSmallestFill)
      gap.magnitude = std::max({gap.magnitude, std::abs(before), std::abs(after)});
    gap.error = std::max(gap.error, std::abs(after - before));
    ++gap.finite_values;
  }
  return {.gap = gap};
}

Distance distance_between(const Outputs& expected, const Outputs& actual) {
  if (expected.tensors.size() != actual.tensors.size())
    return {fmt::format("{} tensors against {}", expected.tensors.size(), actual.tensors.size())};
  Distance widest;
  for (std::size_t i = 0; i < expected.tensors.size(); ++i)
    widest.widen_by(distance_between(expected.tensors[i], actual.tensors[i]));
  return widest;
}

std::string describe(const OutputGap& gap) {
  return fmt::format("by up to {:.3g}, in values up to {:.3g}", gap.error, gap.magnitude);
}

/// Sums of absolute values over two updates of some weights.
struct UpdateSums {
  double difference = 0;
  double larger = 0;
  double count = 0;

  void add(const OutputSample& expected, const OutputSample& actual) {
    for (std::size_t i = 0; i < expected.values.size(); ++i) {
      const double before = expected.values[i];
      const double after = actual.values[i];
      if (!std::isfinite(before) && !std::isfinite(after)) continue;
      difference += std::abs(after - before);
      larger += std::max(std::abs(before), std::abs(after));
      ++count;
    }
  }
};

/// Adam turns a gradient that is only rounding noise into a whole step of either sign. So updates
/// are compared by their sums, and a bias, whose gradient may be all noise, only within the total.
OutputCheck check_updates(Outputs expected, Outputs actual, double tolerance) {
  constexpr double kNegligibleShare = 0.01;
  if (std::ranges::is_permutation(expected.tensors, actual.tensors, {}, &OutputSample::name,
                                  &OutputSample::name)) {
    for (Outputs* side : {&expected, &actual})
      std::ranges::stable_sort(side->tensors, {}, &OutputSample::name);
  }
  if (!have_same_shapes(expected, actual))
    return {Sameness::kUnchecked, "the sides' weights have different shapes"};
  UpdateSums total;
  for (std::size_t i = 0; i < expected.tensors.size(); ++i)
    total.add(expected.tensors[i], actual.tensors[i]);
  const auto differs = [&](const UpdateSums& sums) {
    const double floor = kNegligibleShare * total.larger * sums.count / std::max(1.0, total.count);
    return std::isnan(sums.difference) ||
           sums.difference > tolerance * std::max(sums.larger, floor);
  };
  if (differs(total))
    return {Sameness::kDifferent, "the first update changes the weights differently"};
  for (std::size_t i = 0; i < expected.tensors.size(); ++i) {
    UpdateSums own;
    own.add(expected.tensors[i], actual.tensors[i]);
    if (expected.tensors[i].shape.size() > 1 && differs(own))
      return {Sameness::kDifferent,
              fmt::format("the first update changes {} differently", expected.tensors[i].name)};
  }
  return {Sameness::kSame};
}

OutputCheck check_training(const OutputTrace& expected, const OutputTrace& actual,
                           double tolerance) {
  if (!expected.update.tensors.empty() && !actual.update.tensors.empty())
    return check_updates(expected.update, actual.update, tolerance);
  if (expected.watched_steps == 0 || actual.watched_steps == 0)
    return {Sameness::kUnchecked, "a side does not show the weights that it trains"};
  const auto [idle, other] =
      expected.update.tensors.empty() ? std::tie(expected, actual) : std::tie(actual, expected);
  if (!other.update.tensors.empty() && other.watched_steps <= idle.watched_steps)
    return {Sameness::kDifferent, "only one side updates its weights"};
  return {Sameness::kUnchecked, fmt::format("no weight changed in {} steps", idle.watched_steps)};
}

}  // namespace

bool OutputTrace::is_checkable() const {
  return has_finite_values(first) || has_finite_values(later) || has_finite_values(update);
}

bool OutputTrace::has_losses() const {
  return std::ranges::any_of(losses, [](double loss) { return std::isfinite(loss); });
}

OutputTrace trace_outputs(Worker& worker, const Loaded& loaded, bool trains,
                          const std::function<Stepped(const StepRequest&)>& step, int losses) {
  OutputTrace trace{.trains = trains};
  bool awaits_update = trains && loaded.shows_weights;
  Outputs weights = awaits_update ? worker.weights(kFewValues) : Outputs{};
  double spent_ms = 0;
  const auto awaits_loss = [&] {
    return trace.has_losses() && std::ssize(trace.losses) < losses &&
           spent_ms < kLongestWaitForLossesMs;
  };
  for (int number = 1; number <= kLaterStep || awaits_update || awaits_loss(); ++number) {
    const Stepped reply = step({.once = true});
    spent_ms += reply.steps_ms.front() * (number > 1 ? 1 : 0);
    trace.losses.push_back(reply.loss.value_or(std::nan("")));
    trace.random_states.push_back(reply.random_states);
    if (number == 1) trace.first = outputs_if_any(worker);
    if (number == kLaterStep) trace.later = outputs_if_any(worker);
    if (!awaits_update) continue;
    const Outputs before = std::exchange(weights, worker.weights(kFewValues));
    trace.update = update_between(before, weights);
    trace.watched_steps = number;
    awaits_update = trace.update.tensors.empty() && number < kMostStepsToUpdate &&
                    (number < kLaterStep || spent_ms < kLongestWaitForUpdateMs);
  }
  return trace;
}

OutputCheck check_outputs(const OutputTrace& expected, const OutputTrace& actual,
                          double tolerance) {
  const auto is_mute = [](const OutputTrace& side) {
    return side.first.tensors.empty() && side.later.tensors.empty();
  };
  const double loose =
      std::max(tolerance, std::min(kLoosestTolerance, kGrowthInTraining * tolerance));
  const bool trains = expected.trains && actual.trains;
  OutputCheck check =
      trains ? check_training(expected, actual, loose) : OutputCheck{Sameness::kSame};
  if (is_mute(expected) || is_mute(actual))
    return trains ? check
                  : OutputCheck{Sameness::kUnchecked, "a side's step returns no tensor or number"};
  if (!expected.is_checkable() && !actual.is_checkable())
    return {Sameness::kUnchecked, "no value of them is finite"};

  Distance distance = distance_between(expected.first, actual.first);
  Distance later = distance_between(expected.later, actual.later);
  if (!later.mismatch.empty()) later.mismatch += fmt::format(" in step {}", kLaterStep);
  if (!trains || !later.mismatch.empty())
    distance.widen_by({later.mismatch, {later.gap.error, later.gap.magnitude}});
  if (!distance.mismatch.empty()) return {Sameness::kDifferent, distance.mismatch};
  if (distance.gap.relative_error() > tolerance)
    return {Sameness::kDifferent, describe(distance.gap), distance.gap, true};
  // Updates can magnify a rounding error until it is as large as their own effect on the output.
  if (check.sameness != Sameness::kDifferent && later.gap.relative_error() > loose &&
      later.gap.error > distance_between(expected.first, expected.later).gap.error)
    check = {Sameness::kDifferent, fmt::format("in step {}, {}", kLaterStep, describe(later.gap))};
  check.gap = distance.gap;
  return check;
}

std::optional<std::string> look_for_lost_values(Worker& worker, const CaseSpec& spec) {
  // Another program's worker need not answer `outputs` unless they are to be compared.
  if (!spec.engine.worker.empty()) return std::nullopt;
  Outputs outputs;
  const Outcome outcome = outcome_of([&] { outputs = worker.outputs(kFewValues); });
  // An output that cannot be read takes nothing from the times.
  if (outcome.status != Status::kFailed && outcome.status != Status::kUnsupported)
    outcome.throw_unless_ok();
  const auto is_lost = [](const OutputSample& tensor) {
    return !tensor.values.empty() && !has_finite_value(tensor);
  };
  if (std::ranges::none_of(outputs.tensors, is_lost)) return std::nullopt;
  return fmt::format(
      "its output is not finite (NaN or infinity), so these steps may not do the work of real "
      "ones; "
      "check its weights{}",
      spec.settings.trains() ? ", its inputs and its learning rate" : " and its inputs");
}

}  // namespace userbench
