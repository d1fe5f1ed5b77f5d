#include "analysis/compare/differences.hpp"

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/machine.hpp"

namespace userbench {
namespace {

constexpr std::array<std::string_view, 7> kIncidental{
    "timestamp",    "commit",          "branch",        "git_commit_hash",
    "memory_bytes", "pytorch_library", "openmp_library"};

/// `absent_is_unset` says for which keys a missing value is a fact and not a gap.
std::vector<Difference> differences_of(
    const Fields& control, const Fields& treatment,
    const std::function<bool(const std::string&)>& absent_is_unset) {
  Fields all = control;
  all.insert(treatment.begin(), treatment.end());
  std::vector<Difference> differences;
  for (const auto& [key, unused] : all) {
    const auto before = control.find(key);
    const auto after = treatment.find(key);
    if ((before == control.end() || after == treatment.end()) && !absent_is_unset(key)) continue;
    const Difference found{key, before == control.end() ? Scalar() : before->second,
                           after == treatment.end() ? Scalar() : after->second};
    if (found.control != found.treatment) differences.push_back(found);
  }
  return differences;
}

}  // namespace

Fields merge_facts(const std::vector<const Fields*>& all) {
  Fields merged;
  std::map<std::string, std::set<std::string>> texts;
  for (const Fields* fields : all) {
    for (const auto& [key, value] : *fields) {
      texts[key].insert(to_text(value));
      merged[key] = value;
    }
  }
  for (const auto& [key, seen] : texts) {
    if (seen.size() > 1 && key != "timestamp")
      merged[key] = join({seen.begin(), seen.end()}, " or ");
  }
  return merged;
}

bool is_incidental(std::string_view key) { return has_item(kIncidental, key); }

std::vector<Difference> environment_differences(const Fields& control, const Fields& treatment) {
  const bool both_list_variables = control.contains("allocator") && treatment.contains("allocator");
  // These keys came in one release.
  const bool both_hash_variables = control.contains("dirty") && treatment.contains("dirty");
  std::vector<Difference> differences =
      differences_of(control, treatment, [&](const std::string& key) {
        return key.starts_with(kVariableKeyStart) ? both_hash_variables
                                                  : both_list_variables && is_tuning_variable(key);
      });
  std::erase_if(differences, [](const Difference& entry) { return is_incidental(entry.field); });
  return differences;
}

void CaseDifferences::add(const std::string& case_id, const Fields& control,
                          const Fields& treatment) {
  const auto both_have_settings = [&](const std::string& key) {
    return key != "workload" && !control.empty() && !treatment.empty();
  };
  for (const Difference& found : differences_of(control, treatment, both_have_settings)) {
    const auto [position, is_new] =
        positions_.try_emplace({found.field, found.control, found.treatment}, all_.size());
    if (is_new) all_.push_back(found);
    all_[position->second].cases.push_back(case_id);
  }
}

}  // namespace userbench
