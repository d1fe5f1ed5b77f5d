#include "analysis/compare/limits.hpp"

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// Returns the starts of a limit's glob that may stand for a case. An id has a hyphen and may have
/// underscores, while the name of a metric has no hyphen.
std::vector<std::string> case_globs_in(const std::string& glob) {
  std::vector<std::string> globs{glob};
  const std::size_t hyphen = glob.rfind('-');
  for (std::size_t end = glob.find('_', hyphen == std::string::npos ? 0 : hyphen);
       end != std::string::npos; end = glob.find('_', end + 1))
    globs.push_back(glob.substr(0, end));
  return globs;
}

/// Ids that differ in their digits, as those of resnet18 and resnet50 do, are different cases.
bool is_typo_of(std::string given, std::string id) {
  constexpr std::size_t kShortestId = 8;
  for (std::string* text : {&given, &id})
    std::erase_if(*text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return id.size() >= kShortestId && given != id && edit_distance(given, id) <= 2;
}

/// Whether it is a model's name with the rest of the id left out.
bool is_model_of(const std::string& given, const std::string& id) {
  return given.find('-') == std::string::npos && glob_names(given + "-*", id);
}

/// Returns the measured cases that no limit names, and that a wrong one may therefore be meant for.
std::set<std::string> cases_without_limit(const Policy& policy, const Coverage& coverage) {
  std::set<std::string> ids = coverage.measured;
  for (const Policy::Limit& limit : policy.limits)
    for (const std::string& own : case_globs_in(limit.glob)) ids.erase(own);
  return ids;
}

bool is_excused(const std::string& glob, const Policy& policy, const Coverage& coverage) {
  const std::vector<std::string> globs = case_globs_in(glob);
  const auto any_case = [&](const std::set<std::string>& ids, const auto& is_meant) {
    return std::ranges::any_of(ids, [&](const std::string& id) {
      return std::ranges::any_of(globs, [&](const std::string& own) { return is_meant(own, id); });
    });
  };
  if (any_case(coverage.measured, glob_names)) return false;
  if (any_case(coverage.unmeasured, glob_names)) return true;
  return coverage.is_narrowed && !any_case(coverage.measured, is_model_of) &&
         !any_case(cases_without_limit(policy, coverage), is_typo_of);
}

}  // namespace

void Coverage::add(const Result& run) {
  for (const CaseResult& entry : run.cases) {
    (entry.metrics.empty() ? unmeasured : measured).insert(entry.id);
    for (const Metric& metric : entry.metrics) keys.insert(metric.key);
  }
  if (run.shard) unmeasured.insert(run.shard->plan.begin(), run.shard->plan.end());
  is_narrowed = is_narrowed || (run.flags && narrows_cases(*run.flags));
}

void Coverage::add(const Comparison& comparison) {
  for (const ComparisonRow& row : comparison.rows) {
    keys.insert(row.metric);
    (row.treatment && row.verdict < Verdict::kMissing ? measured : unmeasured)
        .insert(row.info.case_id);
  }
}

bool narrows_cases(const std::vector<std::string>& flags) {
  constexpr std::array kChoosing{"--model", "--filter", "--skip",  "--test",      "--batch-size",
                                 "--dim",   "--op",     "--shape", "--precision", "--backend"};
  return std::ranges::any_of(flags, [&](const std::string& flag) {
    return has_item(kChoosing, flag.substr(0, flag.find('=')));
  });
}

void require_limits_apply(const Policy& policy, const Coverage& coverage) {
  for (const Policy::Limit& limit : policy.limits) {
    const auto is_named = [&](const std::string& key) { return glob_names(limit.glob, key); };
    if (std::ranges::any_of(coverage.keys, is_named) || is_excused(limit.glob, policy, coverage))
      continue;
    throw InputError(
        "the policy's limit on '{}' matches no metric, so it guards nothing; correct it or remove "
        "it (the keys here are such as {})",
        limit.glob, join(mapped(coverage.keys | std::views::take(5), std::identity{}), ", "));
  }
}

}  // namespace userbench
