#include "studies/cluster/merge.hpp"

#include "analysis/compare/differences.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "results/tree/run_store.hpp"

namespace userbench {
namespace {

void require_one_plan(const std::vector<SavedRun>& parts, const SavedRun* some_shard) {
  Problems problems;
  for (const SavedRun& part : parts) {
    const Result& result = part.result;
    const auto refuse = [&](const std::string& why, const SavedRun& other) {
      problems.add("{} and {} do not belong together: {}", other.file.string(), part.file.string(),
                   why);
    };
    if (result.producer != Producer::kUserbench) {
      problems.add("{}: only userbench's own results can be merged", part.file.string());
    } else if (result.name != parts.front().result.name) {
      refuse("they are of different suites", parts.front());
    } else if (result.shard && result.shard->count != some_shard->result.shard->count) {
      refuse(fmt::format("they are shards of {} and of {}", some_shard->result.shard->count,
                         result.shard->count),
             *some_shard);
    } else if (result.shard && result.shard->plan != some_shard->result.shard->plan) {
      refuse("they were planned with different cases; give every shard the same flags",
             *some_shard);
    }
  }
  problems.throw_if_any();
}

void require_no_duplicates(const std::vector<SavedRun>& parts) {
  std::map<std::string, const SavedRun*> owners;
  std::map<std::pair<const SavedRun*, const SavedRun*>, std::vector<std::string>> shared;
  for (const SavedRun& part : parts) {
    for (const CaseResult& entry : part.result.cases) {
      if (entry.status == Status::kPending) continue;
      const auto [owner, is_new] = owners.emplace(entry.id, &part);
      if (!is_new) shared[{owner->second, &part}].push_back(entry.id);
    }
  }
  Problems problems;
  for (const auto& [pair, ids] : shared) {
    problems.add("duplicate cases: {} and {} both have {}; leave one of them out",
                 pair.first->file.string(), pair.second->file.string(), join(ids, ", "));
  }
  problems.throw_if_any();
}

std::string describe_missing_shards(const std::vector<SavedRun>& parts, int count) {
  std::set<int> present;
  for (const SavedRun& part : parts)
    if (part.result.shard) present.insert(part.result.shard->index);
  std::vector<std::string> missing;
  for (int index = 1; index <= count; ++index)
    if (!present.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  return fmt::format("its shard is missing; the merge lacks {}", join(missing, ", "));
}

/// Returns the flags without --shard, which would get in the way of resuming the whole run.
std::optional<std::vector<std::string>> flags_of_whole(const SavedRun* some_shard) {
  if (some_shard == nullptr || !some_shard->result.flags) return std::nullopt;
  std::vector<std::string> flags = *some_shard->result.flags;
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("--shard="); });
  return flags;
}

std::vector<std::string> values_of(const std::vector<SavedRun>& parts, const char* key) {
  std::set<std::string> values;
  for (const SavedRun& part : parts)
    if (const auto value = field<std::string>(part.result.environment, key)) values.insert(*value);
  return {values.begin(), values.end()};
}

void require_one_version(const std::vector<SavedRun>& parts) {
  if (const auto commits = values_of(parts, "commit"); commits.size() > 1)
    throw InputError("the parts are of different commits, {}; run them all on one",
                     join(commits, " and "));
  if (const auto versions = values_of(parts, "pytorch_version"); versions.size() > 1)
    print_warning("the parts differ in pytorch_version: {}", join(versions, ", "));
}

}  // namespace

Result merge_runs(const std::vector<SavedRun>& parts) {
  const auto found = std::ranges::find_if(
      parts, [](const SavedRun& part) { return part.result.shard.has_value(); });
  const SavedRun* some_shard = found == parts.end() ? nullptr : &*found;
  require_one_plan(parts, some_shard);
  require_no_duplicates(parts);
  require_one_version(parts);

  const Result& first = std::ranges::min_element(parts, {}, &SavedRun::time)->result;
  Result whole{.name = first.name,
               .environment = first.environment,
               .view = first.view,
               .flags = flags_of_whole(some_shard)};
  if (some_shard != nullptr) {
    const Shard& shard = *some_shard->result.shard;
    const std::string why = describe_missing_shards(parts, shard.count);
    for (const std::string& id : shard.plan) whole.cases.push_back({.id = id, .error = why});
  }
  CaseIndex entries(whole);
  std::set<std::string> sources;
  for (const SavedRun& part : parts) {
    sources.insert(part.result.run_id);
    sources.insert(part.result.merged_from.begin(), part.result.merged_from.end());
    whole.tags.insert(part.result.tags.begin(), part.result.tags.end());
    for (const CaseResult& entry : part.result.cases) {
      CaseResult& known = entries.find_or_add(entry.id);
      if (known.status == Status::kPending) known = adopted_case(part.result, entry);
    }
  }
  // The same parts give the same id, so merging them twice does not count them twice.
  whole.merged_from.assign(sources.begin(), sources.end());
  whole.run_id = stable_hash(join(whole.merged_from, " "));
  describe_by_cases(whole);
  return whole;
}

CaseResult adopted_case(const Result& part, CaseResult entry) {
  entry.environment = Fields(part.environment_of(entry));
  return entry;
}

void describe_by_cases(Result& whole) {
  std::vector<const Fields*> environments;
  for (CaseResult& entry : whole.cases) {
    if (entry.processes.empty() && entry.status != Status::kOk) continue;
    if (entry.environment.empty()) entry.environment = whole.environment;
    environments.push_back(&entry.environment);
  }
  if (environments.empty()) return;
  Fields shared = merge_facts(environments);
  shared["timestamp"] = whole.environment["timestamp"];
  whole.environment = std::move(shared);
}

void adopt_case_files(const fs::path& run_folder, const SavedRun& part) {
  for (const CaseResult& entry : part.result.cases) {
    const fs::path from = part.files_of(entry);
    const bool is_one_name = !entry.id.empty() && entry.id.find('/') == std::string::npos;
    // A link in a downloaded shard could bring any file of this machine into the results.
    std::error_code absent;
    if (entry.status != Status::kPending && is_one_name &&
        fs::is_directory(fs::symlink_status(from, absent)))
      link_or_copy(from, CaseFiles(run_folder / entry.id).folder());
  }
}

}  // namespace userbench
