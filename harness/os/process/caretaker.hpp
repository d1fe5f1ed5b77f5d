#pragma once

#include "os/process/process.hpp"
#include "os/process/secrets.hpp"

namespace userbench {

/// A process that cleans up after a child of ours, even when we are killed. It writes the child's
/// log, and ends whatever the child leaves running. It sleeps unless the child prints.
class Caretaker {
 public:
  /// The child's output is appended to `log`.
  Caretaker(const fs::path& log, const Secrets& secrets);
  Caretaker(const Caretaker&) = delete;
  Caretaker& operator=(const Caretaker&) = delete;
  ~Caretaker() { finish(); }

  /// `command` with its output sent here, and with a variable by which its descendants are known.
  [[nodiscard]] Command tended(Command command) const;

  /// For descendants that keep the child's process group but not its environment.
  void watch_group(int leader);

  /// For when the child has been killed with its group. Returns once the log is complete and no
  /// descendant is left.
  void finish();

 private:
  std::string mark_;
  Descriptor output_;
  Descriptor orders_;
  int pid_ = -1;
};

}  // namespace userbench
