#include "studies/tune/search.hpp"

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
      : evaluator_(evaluator), best_(knobs), seen_{best_} {}

  /// Returns whether the change made the best candidate faster.
  bool try_change(std::size_t knob, const Choice* choice) {
    Selection next = best_;
    next[knob] = choice;
    if (ruled_out_.contains(choice) || seen_.contains(next) || !evaluator_.has_time()) return false;
    seen_.insert(next);
    tried_.insert(choice);
    const AttemptStatus status =
        evaluator_
            .challenge(choices_in(next),
                       choice == nullptr ? "without " + best_[knob]->flags : choice->flags)
            .status;
    if (status == AttemptStatus::kFaster) best_ = next;
    if (choice != nullptr && !was_timed(status)) ruled_out_.insert(choice);
    return status == AttemptStatus::kFaster;
  }

  [[nodiscard]] const Selection& best() const { return best_; }
  [[nodiscard]] bool has_tried(const Choice& choice) const { return tried_.contains(&choice); }

 private:
  Evaluator& evaluator_;
  Selection best_;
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
