#include "studies/experiment/lone_starter.hpp"

#include "base/sequences.hpp"
#include "studies/experiment/luck.hpp"
#include "studies/experiment/turn_plan.hpp"

namespace userbench {

LoneStarter::LoneStarter(const std::vector<Variant>& variants, Driver& driver) : driver_(&driver) {
  for (const Variant& variant : variants) variants_.emplace_back(*this, variants_.size(), variant);
}

Lineup LoneStarter::start(const StartRequest& request) {
  request_ = request;
  watch_ = {};
  return mapped(request.positions,
                [&](std::size_t position) -> Contender* { return &variants_.at(position); });
}

std::optional<std::size_t> LoneStarter::end() {
  const bool has_failed = live_ && live_->has_failed();
  live_.reset();
  return has_failed ? std::optional(live_position_) : std::nullopt;
}

LiveVariant& LoneStarter::Lone::fresh() {
  starter_->live_position_ = position_;
  const StartRequest& request = starter_->request_;
  std::vector chosen{variant_};
  if (request.heap == Heap::kSteady) steady_the_heaps(chosen);
  CaseSpec& spec = chosen.front().spec;
  spec.instrumented = request.is_only_profiled && spec.needs_instrumented_copy();
  const Stopwatch watch;
  LiveVariant& live = starter_->live_.emplace(chosen.front(), *starter_->driver_);
  live.load(request.log_of(position_), request.deadline());
  starter_->last_start_s_ = watch.seconds();
  return live;
}

LiveVariant& LoneStarter::Lone::warm() {
  if (starter_->live_ && starter_->live_position_ == position_) return *starter_->live_;
  LiveVariant& live = fresh();
  const Pacing& pacing = variant_.spec.pacing;
  Pace pace{.warmup_steps = pacing.warmup_steps};
  warm_up({&live}, {.budget_s = pacing.budget_s}, {&pace, 1});
  return live;
}

Turn LoneStarter::Lone::take_turn(int count, int lead_in) {
  LiveVariant& live = warm();
  Turn turn = live.take_turn(count, lead_in);
  if (!lost_values_) lost_values_ = live.look_for_lost_values();
  facts_ = live.facts();
  return turn;
}

OutputTrace LoneStarter::Lone::trace_outputs(int losses) {
  LiveVariant& live = fresh();
  OutputTrace trace = live.trace_outputs(losses);
  facts_ = live.facts();
  return trace;
}

std::optional<std::string> LoneStarter::Lone::look_for_lost_values() {
  return lost_values_.value_or(std::nullopt);
}

}  // namespace userbench
