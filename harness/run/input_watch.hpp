#pragma once

#include "run/case_spec.hpp"

namespace userbench {

/// Keeps one figure from resting on two versions of a file.
class InputWatch {
 public:
  /// Takes all that a process has read, once its steps are over, and throws a Failure if an earlier
  /// one read another version. A file that a model writes is no input, and is not among them.
  void note(const CaseSpec& spec, FileHashes inputs);

 private:
  /// The inputs of the latest process of each model, by its workspace.
  std::map<Variables, std::map<std::string, FileHashes>> latest_;
};

}  // namespace userbench
