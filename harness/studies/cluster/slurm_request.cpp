#include "studies/cluster/slurm_request.hpp"

#include "base/ranges.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "studies/cluster/resume.hpp"
#include "studies/cluster/shards.hpp"

namespace userbench {
namespace {

/// Puts a backslash or the like before each of the `special` characters.
std::string escaped(const std::string& text, std::string_view special, char escape) {
  std::string safe;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) safe += escape;
    safe += c;
  }
  return safe;
}

/// Others can read a job's script, so a value that may be a secret travels in this variable.
std::string variable_for(std::size_t flag) { return fmt::format("USERBENCH_FLAG_{}", flag); }

void read_array(SlurmRequest& request, const std::string& array, const Value& origin) {
  constexpr int kHighestIndex = 100'000;
  const std::size_t percent = std::min(array.find('%'), array.size());
  std::set<int> indexes;
  for (const std::string& part : split(array.substr(0, percent), ',')) {
    const std::size_t colon = part.find(':');
    const auto range = parse_ranges(part.substr(0, colon), kHighestIndex);
    const auto step =
        colon == std::string::npos ? 1 : parse_integer(part.substr(colon + 1)).value_or(0);
    if (!range || step < 1) {
      indexes.clear();
      break;
    }
    for (const int index : *range)
      if ((index - range->front()) % step == 0) indexes.insert(index);
  }
  if (indexes.empty()) origin.fail("expected --array=1-N for N shards, not '{}'", array);
  request.shards = static_cast<int>(indexes.size());
  request.throttle = array.substr(percent);
}

}  // namespace

int SlurmRequest::shard_count(const Plan& plan) const {
  // With more shards than cases, few cases share one. Empty shards cost nothing.
  constexpr int kMostByDefault = 64;
  return shards.value_or(std::min(kMostByDefault, 4 * static_cast<int>(plan.cases.size())));
}

std::vector<std::string> SlurmRequest::flags_for(const Plan& plan, const fs::path& folder) const {
  std::set<int> indexes;
  for (const CaseSpec& spec : plan.cases) indexes.insert(shard_of(spec, shard_count(plan)));
  std::vector<std::string> flags{
      "--job-name=userbench",
      "--exclusive",
      "--nodes=1",
      "--ntasks=1",
      "--no-requeue",
      fmt::format("--output={}/%A-%a.log", escaped(fs::absolute(folder), "%", '%')),
      "--array=" + format_ranges({indexes.begin(), indexes.end()}) + throttle};
  // An exclusive job has all of a node's CPUs, but its memory only when it asks for that too.
  if (std::ranges::none_of(sbatch_flags, [](const std::string& flag) {
        return flag.starts_with("--mem") && !flag.starts_with("--mem-bind");
      }))
    flags.emplace_back("--mem=0");
  flags.insert(flags.end(), sbatch_flags.begin(), sbatch_flags.end());
  return flags;
}

std::string SlurmRequest::script_for(const Plan& plan, const fs::path& folder) const {
  std::string command = fmt::format("{} run {}", shell_quote(program_path().string()), plan.suite);
  for (std::size_t index = 0; index < run_flags.size(); ++index) {
    const std::string& flag = run_flags[index];
    if (may_hold_secret(flag)) {
      command +=
          fmt::format(R"( "${{{}?is not set; let --export pass it on}}")", variable_for(index));
    } else if (!flag.starts_with("--filter=")) {
      command += ' ' + shell_quote(flag);
    }
  }
  for (const CaseSpec& spec : plan.cases)
    command += ' ' + shell_quote("--filter=" + escaped(spec.id(), "*?[\\", '\\'));
  return fmt::format(R"(#!/bin/sh
cd {} || exit
task={}/$SLURM_ARRAY_JOB_ID-$SLURM_ARRAY_TASK_ID
exec {} --shard="$SLURM_ARRAY_TASK_ID/{}" --output="$task/cases" --json="$task/summary.json"
)",
                     shell_quote(fs::current_path().string()),
                     shell_quote(fs::absolute(folder).string()), command, shard_count(plan));
}

Variables SlurmRequest::secrets() const {
  Variables variables;
  for (std::size_t index = 0; index < run_flags.size(); ++index)
    if (may_hold_secret(run_flags[index])) variables[variable_for(index)] = run_flags[index];
  return variables;
}

std::optional<SlurmRequest> read_slurm_request(const OptionSpecs& specs, const Options& flags) {
  const Value* line = flags.find("slurm");
  if (line == nullptr) return std::nullopt;
  if (flags.find("shard") != nullptr)
    line->fail("makes its own shards; drop --shard, and give their number as --slurm=--array=1-N");
  const std::optional<std::vector<std::string>> words = split_words(line->text);
  if (!words) line->fail("a quote is never closed");

  SlurmRequest request{.run_flags = measuring_flags(specs, flags)};
  for (std::size_t index = 0; index < words->size(); ++index) {
    const std::string& word = (*words)[index];
    if (word == "--array" || word == "-a") {
      read_array(request, ++index < words->size() ? (*words)[index] : "", *line);
    } else if (word.starts_with("--array=") || word.starts_with("-a")) {
      read_array(request, word.substr(word.starts_with("--") ? word.find('=') + 1 : 2), *line);
    } else {
      request.sbatch_flags.push_back(word);
    }
  }
  return request;
}

}  // namespace userbench
