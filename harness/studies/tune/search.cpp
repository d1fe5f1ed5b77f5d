#include "studies/tune/search.hpp"

#include <set>

#include "base/text.hpp"

namespace userbench {
namespace {

/// For each knob; null is its stock setting.
using Selection = std::vector<const Choice*>;

std::vector<Choice> choices_in(const Selection& selection) {
  std::vector<Choice> choices;
  for (const Choice* choice : selection) {
    if (choice != nullptr) choices.push_back(*choice);
  }
  return choices;
}

class Search {
 public:
  Search(std::size_t knobs, Referee& referee) : referee_(referee), best_(knobs), seen_{best_} {}

  /// Whether that made the best one faster.
  bool try_change(std::size_t knob, const Choice* choice) {
    Selection next = best_;
    next[knob] = choice;
    if (ruled_out_.contains(choice) || seen_.contains(next) || !referee_.has_time()) return false;
    seen_.insert(next);
    tried_.insert(choice);
    const Fate fate =
        referee_
            .challenge(flags_of(choices_in(next)),
                       choice == nullptr ? "without " + best_[knob]->flags : choice->flags)
            .fate;
    if (fate == Fate::kFaster) best_ = next;
    if (choice != nullptr && !was_timed(fate)) ruled_out_.insert(choice);
    return fate == Fate::kFaster;
  }

  [[nodiscard]] const Selection& best() const { return best_; }
  [[nodiscard]] bool has_tried(const Choice& choice) const { return tried_.contains(&choice); }

 private:
  Referee& referee_;
  Selection best_;
  /// Each of them has lost to the best one, or to one that did.
  std::set<Selection> seen_;
  std::set<const Choice*> tried_;
  std::set<const Choice*> ruled_out_;
};

}  // namespace

std::string flags_of(const std::vector<Choice>& choices) {
  std::vector<std::string> flags;
  flags.reserve(choices.size());
  for (const Choice& choice : choices) flags.push_back(choice.flags);
  return join(flags, " ");
}

SearchResult search(const std::vector<Knob>& knobs, Referee& referee) {
  std::size_t most_choices = 0;
  for (const Knob& knob : knobs) most_choices = std::max(most_choices, knob.choices.size());

  Search state(knobs.size(), referee);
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
    for (const Choice& choice : knob.choices) {
      if (!state.has_tried(choice)) result.untried.push_back(choice.flags);
    }
  }
  return result;
}

}  // namespace userbench
