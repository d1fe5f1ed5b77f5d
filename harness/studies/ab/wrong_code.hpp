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
  void vet_library(const fs::path& file, const fs::path& name);
  void vet_module(const fs::path& file, const CaseSpec& spec);
  void vet_package(const fs::path& folder);

  const AbPlan& plan_;
  std::optional<std::vector<std::string>> changed_;
  std::optional<std::vector<std::string>> tracked_;
};

}  // namespace userbench
