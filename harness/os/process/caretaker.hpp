#pragma once

#include "base/non_copyable.hpp"
#include "os/process/process.hpp"
#include "os/process/secrets.hpp"

namespace userbench {

/// A process that cleans up after a child of ours, even when we are killed. It writes the child's
/// log, and ends whatever the child leaves running. It sleeps unless the child prints.
class Caretaker : NonCopyable {
 public:
  /// The child's output is appended to `log`.
  Caretaker(const fs::path& log, const Secrets& secrets);
  ~Caretaker() { finish(); }

  /// Returns `command` with its output sent here, and with a variable that marks its descendants.
  [[nodiscard]] Command tended(Command command) const;

  /// Also kills this process group, for descendants that stay in it but drop the variable.
  void watch_group(int leader);

  /// Call this after killing the child and its group. It returns once the log is complete and no
  /// descendant is left.
  void finish();

 private:
  std::string mark_;
  Descriptor output_;
  Descriptor orders_;
  int pid_ = -1;
};

}  // namespace userbench
