#pragma once

#include "studies/ab/ab.hpp"
#include "studies/experiment/contender.hpp"

namespace userbench {

/// Keeps a comparison of revisions from judging code that is neither's.
class WrongCodeCheck {
 public:
  explicit WrongCodeCheck(const AbPlan& plan) : plan_(plan) {}

  /// Throws a Failure that names the cure, if the side has loaded from outside its revision
  /// something that the repository holds or builds.
  void vet(std::size_t side, const CaseSpec& spec, const ProcessFacts& facts);

 private:
  const std::vector<std::string>& changed();
  const std::vector<std::string>& tracked();
  bool is_built_here(const fs::path& file);
  void vet_library(const fs::path& file, bool is_untracked);
  void vet_module(const fs::path& file, const CaseSpec& spec, const FileHashes& inputs);
  void vet_package(const fs::path& package);

  const AbPlan& plan_;
  std::optional<std::vector<std::string>> changed_;
  std::optional<std::vector<std::string>> tracked_;
};

}  // namespace userbench
