#include "studies/tune/search.hpp"

#include <deque>

#include "base/text.hpp"

namespace userbench {
namespace {

/// A choice for each knob. Null leaves the baseline's setting.
using Selection = std::vector<const Choice*>;

std::vector<Choice> choices_in(const Selection& selection) {
  std::vector<Choice> choices;
  for (const Choice* choice : selection)
    if (choice != nullptr) choices.push_back(*choice);
  return choices;
}

class Search {
 public:
  Search(std::size_t knobs, Evaluator& evaluator)
      : evaluator_(evaluator), best_(knobs), winners_(knobs), seen_{best_} {}

  /// Returns whether the change made the best candidate faster.
  bool try_change(std::size_t knob, const Choice* choice) {
    const std::optional<Attempt> attempt = attempt_change(knob, choice);
    if (!attempt || choice == nullptr || attempt->status != AttemptStatus::kOutputDiffers)
      return attempt && attempt->status == AttemptStatus::kFaster;
    for (Choice& form : evaluator_.milder_forms(*choice, *attempt)) {
      const std::optional<Attempt> milder =
          attempt_change(knob, &milder_.emplace_back(std::move(form)));
      if (!milder || milder->status != AttemptStatus::kOutputDiffers)
        return milder && milder->status == AttemptStatus::kFaster;
    }
    return false;
  }

  [[nodiscard]] const Selection& best() const { return best_; }
  [[nodiscard]] bool has_tried(const Choice& choice) const { return tried_.contains(&choice); }

 private:
  /// Returns that choice with each other knob's winner that can go with it. Those of the best
  /// selection come first, and then any that it had to drop.
  [[nodiscard]] Selection changed(std::size_t knob, const Choice* choice) const {
    const auto can_run = [&](const Selection& own) {
      return evaluator_.can_combine(choices_in(own));
    };
    Selection next = best_;
    next[knob] = choice;
    if (!can_run(next)) {
      Selection alone(best_.size());
      alone[knob] = choice;
      if (!can_run(alone)) return next;
      next = alone;
    }
    for (const Selection& source : {best_, winners_}) {
      for (std::size_t other = 0; other < next.size(); ++other) {
        if (other == knob || next[other] != nullptr || source[other] == nullptr) continue;
        next[other] = source[other];
        if (!can_run(next)) next[other] = nullptr;
      }
    }
    return next;
  }

  [[nodiscard]] std::string describe(const Selection& next, std::size_t knob) const {
    std::vector<std::string> parts;
    if (next[knob] != nullptr) parts.push_back(next[knob]->flags);
    for (std::size_t other = 0; other < next.size(); ++other) {
      if (next[other] == best_[other]) continue;
      if (next[other] == nullptr) {
        parts.push_back("without " + best_[other]->flags);
      } else if (other != knob) {
        parts.push_back("with " + next[other]->flags);
      }
    }
    return join(parts, ", ");
  }

  std::optional<Attempt> attempt_change(std::size_t knob, const Choice* choice) {
    if (ruled_out_.contains(choice)) return std::nullopt;
    const Selection next = changed(knob, choice);
    if (seen_.contains(next) || !evaluator_.has_time(choices_in(next))) return std::nullopt;
    seen_.insert(next);
    tried_.insert(choice);
    Attempt attempt = evaluator_.challenge(choices_in(next), describe(next, knob));
    if (attempt.status == AttemptStatus::kFaster) {
      best_ = next;
      winners_[knob] = choice;
    }
    if (choice != nullptr && !was_timed(attempt.status)) ruled_out_.insert(choice);
    return attempt;
  }

  Evaluator& evaluator_;
  /// Selections point to these as they do to the knobs' own choices.
  std::deque<Choice> milder_;
  Selection best_;
  /// The choice that last won at each knob, even if a later winner could not go with it.
  Selection winners_;
  /// Each of these selections has lost to the best one, or to one that did.
  std::set<Selection> seen_;
  std::set<const Choice*> tried_;
  std::set<const Choice*> ruled_out_;
};

}  // namespace

SearchResult search(const std::vector<Knob>& knobs, Evaluator& evaluator) {
  std::size_t most_choices = 0;
  for (const Knob& knob : knobs) most_choices = std::max(most_choices, knob.choices.size());

  Search state(knobs.size(), evaluator);
  for (bool has_gained = true; has_gained;) {
    has_gained = false;
    // Every knob's likeliest choice comes before any knob's second.
    for (std::size_t rank = 0; rank < most_choices; ++rank) {
      for (std::size_t knob = 0; knob < knobs.size(); ++knob) {
        if (rank < knobs[knob].choices.size())
          has_gained |= state.try_change(knob, &knobs[knob].choices[rank]);
      }
    }
    for (std::size_t knob = 0; knob < knobs.size(); ++knob)
      has_gained |= state.try_change(knob, nullptr);
  }

  SearchResult result{.best = choices_in(state.best())};
  for (const Knob& knob : knobs) {
    for (const Choice& choice : knob.choices)
      if (!state.has_tried(choice)) result.untried.push_back(choice.flags);
  }
  return result;
}

}  // namespace userbench
