#include "results/result.hpp"

namespace userbench {

std::vector<double> CaseResult::steps_ms() const {
  std::vector<double> all;
  for (const ProcessSamples& process : good_processes()) all += process.steps_ms;
  return all;
}

bool CaseResult::was_timed() const {
  const auto was_cut_short = [](const ProcessSamples& process) {
    return process.stop_reason.empty();
  };
  return !good_processes().empty() &&
         (status == Status::kOk || std::ranges::none_of(good_processes(), was_cut_short));
}

const InstructionCounts* CaseResult::counts() const {
  for (const ProcessSamples& process : processes)
    if (process.instructions) return &*process.instructions;
  return nullptr;
}

bool Result::succeeded() const {
  const auto count = [&](Status status) {
    return std::ranges::count(cases, status, &CaseResult::status);
  };
  return (count(Status::kOk) > 0 || shard) &&
         count(Status::kOk) + count(Status::kUnsupported) == std::ssize(cases);
}

CaseIndex::CaseIndex(Result& result) : cases_(&result.cases) {
  for (std::size_t position = 0; position < cases_->size(); ++position)
    positions_.emplace(result.cases[position].id, position);
}

CaseResult* CaseIndex::find(const std::string& id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? nullptr : &(*cases_)[found->second];
}

CaseResult& CaseIndex::find_or_add(const std::string& id, Status status) {
  if (positions_.try_emplace(id, cases_->size()).second) cases_->push_back({id, status});
  return *find(id);
}

}  // namespace userbench
