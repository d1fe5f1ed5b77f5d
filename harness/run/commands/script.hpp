#pragma once

#include <list>

#include "base/json.hpp"
#include "protocol/line_reader.hpp"
#include "run/commands/relay.hpp"
#include "run/commands/spawning.hpp"

namespace userbench {

/// One start of a command, with a hook in each Python process that imports PyTorch. A process that
/// comes to the end of its second step calls back, and then takes steps only as it is asked to.
class Script : NonCopyable {
 public:
  /// Returns once every rank has called back, or the command has succeeded without that.
  Script(const RelayOrder& order, Variables variables);

  [[nodiscard]] bool takes_steps() const { return !ranks_.empty(); }
  /// The script made an optimizer and never used it, so its modules were not watched.
  [[nodiscard]] bool may_only_infer() const { return may_only_infer_; }
  /// What the first rank said of itself.
  [[nodiscard]] const Json& greeting() const { return ranks_.front().greeting; }

  /// Returns the first rank's reply, in which each step has the time of its slowest rank. If that
  /// has fewer steps than were asked for, the command has ended.
  Json step(const Json& request);
  Json profile(const Json& request);
  /// Answers `outputs` or `weights`, which may take a step. An ended script has none.
  Json samples(const Json& request);

 private:
  struct Rank {
    Descriptor socket;
    LineReader reader{socket.get()};
    Json greeting;
  };

  /// Returns null if the process has ended.
  Json receive(Rank& rank) const;
  void wait_for_ranks(int listener);
  void wait_for_end();

  int pid_ = 0;
  std::list<Rank> ranks_;
  bool may_only_infer_ = false;
};

}  // namespace userbench
