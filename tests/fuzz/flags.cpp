#include "os/input/flags.hpp"

#include <algorithm>

#include "analysis/compare/policy.hpp"
#include "base/ranges.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/planning/matrix.hpp"
#include "studies/cluster/shards.hpp"
#include "studies/cluster/slurm_request.hpp"
#include "studies/policy/policy_file.hpp"
#include "tests/fuzz/parsers.hpp"
#include "userbenchmark/suite.hpp"

namespace userbench::fuzz {
namespace {

const OptionSpecs& specs() {
  static const OptionSpecs all = [] {
    OptionSpecs known = find_suite({"cpu"}, {}).options;
    // A worker would be started, to ask what it can do.
    std::erase_if(known, [](const OptionSpec& spec) { return spec.key == "worker"; });
    for (const char* key : {"shard", "slurm", "threshold"}) known.push_back({.key = key});
    return known;
  }();
  return all;
}

/// A line of flags, or else "key value" lines, which reach the values far sooner.
Options options_in(std::string_view bytes) {
  if (bytes.starts_with('-')) return parse_flag_line(specs(), {std::string(bytes), "line"});
  Options options;
  for (const std::string& line : split(bytes, '\n')) {
    const std::size_t space = line.find(' ');
    const auto spec = std::ranges::find(specs(), line.substr(0, space), &OptionSpec::key);
    if (spec != specs().end()) options.add(*spec, {line.substr(space + 1), spec->key});
  }
  return options;
}

void read_values(const Options& options) {
  Problems refusals;
  Plan plan = read_run_options(options, refusals);
  plan.cases = {read_case_options(options, refusals)};
  const std::string command = plan.cases.front().command();
  // split_words() does not know that quotes begin anew within $(...).
  expect(split_words(command) || command.find("$(printenv") != std::string::npos,
         "a command's quotes are closed");
  refusals.attempt([&] {
    ModelConfig model = external_model_config({"net"}, false, options.all("input"));
    model.dimensions["seq"] = ModelConfig{}.batch_size;
    for (const CaseSpec& placed : read_placements({}, options))
      settings_matrix(model, options, placed, true);
  });
  refusals.attempt([&] { select_cases(plan.cases, options); });
  refusals.attempt([&] { read_policy(options); });
  refusals.attempt([&] { read_slurm_request(specs(), options); });
  if (const Value* shard = options.find("shard"))
    refusals.attempt([&] { keep_shard(plan, *shard); });
}

}  // namespace

void flags(std::string_view bytes) {
  const std::vector<std::string> word{std::string(bytes)};
  expect(split_words(shell_quote(bytes)) == word, "a quoted word stays one word");
  if (const auto numbers = parse_ranges(bytes, 1000))
    expect(parse_ranges(format_ranges(*numbers), 1000) == numbers, "ranges read back");
  Problems refusals;
  refusals.attempt([&] { read_values(options_in(bytes)); });
}

}  // namespace userbench::fuzz
