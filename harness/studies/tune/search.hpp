#pragma once

#include <string>
#include <vector>

#include "base/non_copyable.hpp"
#include "studies/tune/space.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench {

/// Measures candidates against the best so far, which at first is the baseline.
class Evaluator : public Interface {
 public:
  [[nodiscard]] virtual bool has_time(const std::vector<Choice>& choices) const = 0;
  /// Whether these choices can be made together.
  [[nodiscard]] virtual bool can_combine(const std::vector<Choice>& /*choices*/) const {
    return true;
  }
  /// A choice has just spoilt the outputs. This returns milder forms of it, the boldest first.
  virtual std::vector<Choice> milder_forms(const Choice& /*choice*/, const Attempt& /*attempt*/) {
    return {};
  }
  /// A candidate that is found faster takes the best one's place. `change` names what is new in it.
  virtual Attempt challenge(const std::vector<Choice>& choices, const std::string& change) = 0;
};

struct SearchResult {
  std::vector<Choice> best;
  /// The flags of the choices that time left no room for.
  std::vector<std::string> untried;
};

/// Changes one knob at a time and keeps what helps. Settings affect each other, so it goes round
/// again until no single change is left to try.
SearchResult search(const std::vector<Knob>& knobs, Evaluator& evaluator);

}  // namespace userbench
