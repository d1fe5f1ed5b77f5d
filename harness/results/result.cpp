#include "results/result.hpp"

#include <algorithm>

#include "base/enum_names.hpp"

namespace userbench {
namespace {

constexpr EnumNames<Status, 6> kStatuses{
    {"pending", "ok", "failed", "timeout", "unsupported", "interrupted"}};
constexpr EnumNames<Better, 2> kDirections{{"lower", "higher"}};
constexpr EnumNames<Producer, 3> kProducers{{"userbench", "torchbench", "google-benchmark"}};

}  // namespace

std::string_view to_string(Status status) { return kStatuses.name(status); }
std::optional<Status> parse_status(std::string_view text) { return kStatuses.parse(text); }
std::string_view to_string(Better better) { return kDirections.name(better); }
Better parse_better(std::string_view text) {
  return kDirections.parse(text).value_or(Better::kLower);
}

std::string_view to_string(Producer producer) { return kProducers.name(producer); }

std::vector<double> CaseResult::steps_ms() const {
  std::vector<double> all;
  for (const ProcessSamples& process : processes) {
    all.insert(all.end(), process.steps_ms.begin(), process.steps_ms.end());
  }
  return all;
}

bool CaseResult::was_timed() const {
  const auto was_cut_short = [](const ProcessSamples& process) {
    return process.stop_reason.empty();
  };
  return !processes.empty() &&
         (status == Status::kOk || std::ranges::none_of(processes, was_cut_short));
}

const CaseResult* Result::find_case(std::string_view id) const {
  const auto found = std::ranges::find(cases, id, &CaseResult::id);
  return found == cases.end() ? nullptr : &*found;
}

bool Result::succeeded() const {
  const auto count = [&](Status status) {
    return std::ranges::count(cases, status, &CaseResult::status);
  };
  return (count(Status::kOk) > 0 || shard) &&
         count(Status::kOk) + count(Status::kUnsupported) == std::ssize(cases);
}

}  // namespace userbench
