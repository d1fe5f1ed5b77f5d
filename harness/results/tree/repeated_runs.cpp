#include "results/tree/repeated_runs.hpp"

namespace userbench {
namespace {

/// A run may have copies, such as its summary and its --json. Each case is kept once, from the copy
/// that got furthest, and in a tie from the one beside the run's folder. A copy with nothing to add
/// gets an empty `file`, which marks it to be left out.
void drop_repeated_cases(std::vector<SavedRun*>& copies) {
  std::ranges::stable_sort(copies, std::greater{}, [](const SavedRun* run) {
    std::error_code absent;
    return std::pair(std::ranges::count(run->result.cases, Status::kOk, &CaseResult::status),
                     fs::exists(run->case_folder(""), absent));
  });
  std::set<std::string> finished;
  std::set<std::string> listed;
  for (SavedRun* run : copies) {
    Result& result = run->result;

    std::erase_if(result.cases, [&](const CaseResult& entry) {
      return (entry.status == Status::kPending ? listed : finished).contains(entry.id);
    });
    for (const CaseResult& entry : result.cases) {
      listed.insert(entry.id);
      if (entry.status != Status::kPending) finished.insert(entry.id);
    }
    if (result.cases.empty() && run != copies.front()) run->file.clear();
  }
}

/// Drops merges that were made before a late shard arrived, and then made again.
void drop_partial_merges(std::vector<SavedRun>& runs) {
  std::map<std::string_view, std::size_t> most_parts_with;
  for (const SavedRun& run : runs) {
    for (const std::string& id : run.result.merged_from)
      most_parts_with[id] = std::max(most_parts_with[id], run.result.merged_from.size());
  }
  for (SavedRun& run : runs) {
    const std::vector<std::string>& parts = run.result.merged_from;
    const auto is_in_larger = [&](const std::string& id) {
      return most_parts_with.at(id) > parts.size();
    };
    if (!parts.empty() && std::ranges::all_of(parts, is_in_larger)) run.file.clear();
  }
}

}  // namespace

void drop_repeated_runs(std::vector<SavedRun>& runs) {
  std::map<std::string_view, std::vector<SavedRun*>> by_id;
  for (SavedRun& run : runs) by_id[run.result.run_id].push_back(&run);
  for (auto& [id, copies] : by_id)
    if (copies.size() > 1) drop_repeated_cases(copies);
  for (const SavedRun& merged : runs) {
    for (const std::string& id : merged.result.merged_from) {
      if (id == merged.result.run_id) continue;
      for (SavedRun* shard : by_id[id]) shard->file.clear();
    }
  }
  drop_partial_merges(runs);
  std::erase_if(runs, [](const SavedRun& run) { return run.file.empty(); });
}

}  // namespace userbench
