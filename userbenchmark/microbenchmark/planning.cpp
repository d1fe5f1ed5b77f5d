#include "userbenchmark/microbenchmark/planning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "run/options/run_options.hpp"
#include "run/workers/remote_worker.hpp"
#include "userbenchmark/microbenchmark/benchmark_flags.hpp"

namespace userbench {
namespace {

/// Such a name becomes a folder's and a glob, so it must be harmless as both.
bool is_plain_name(const std::string& name) {
  constexpr std::size_t kLongest = 200;
  const auto suits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-.=+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kLongest && name.find_first_of(".-") != 0 &&
         std::ranges::all_of(name, suits);
}

/// Each is a suite and a name.
std::vector<std::pair<std::string, std::string>> cases_in(const Value& plugin,
                                                          const Options& options) {
  Problems problems;
  const WorkerProgram worker = read_run_options(options, problems).worker;
  problems.throw_if_any();
  require_worker(worker);
  std::vector<std::string> command{"env"};
  for (const auto& [name, value] : worker.variables)
    command.push_back(fmt::format("{}={}", name, value));
  if (worker.variables.empty()) command.clear();
  command.insert(command.end(), {worker.path, "--list-cases", plugin.as_existing_file()});
  const ProgramOutput listed = run_program(command);
  if (listed.succeeded) return parse_json(listed.out, "the worker's list of cases");
  const std::vector<std::string> lines = split(listed.errors, '\n');
  const std::string cause = lines.empty() ? "the worker died while loading it" : lines.back();
  plugin.fail(cause.substr(cause.starts_with("error: ") ? cause.find(' ') + 1 : 0));
}

std::vector<PlannedCase> plan_variants(const MicrobenchmarkSuite& suite, const SuiteFile& file,
                                       const Options& flags, Problems& problems) {
  for (const SuiteFile::ModelSettings& entry : file.models)
    problems.add(entry.model.origin + ": settings for each model are for the suite 'cpu' alone");
  std::vector<PlannedCase> all;
  for (const Options& variant : file.variants.empty() ? std::vector{Options{}} : file.variants) {
    const Options options = file.options.overridden_by(variant).overridden_by(flags);
    std::vector<Microbenchmark> cases;
    problems.attempt([&] { cases = suite.cases(options); });
    for (Microbenchmark& each : cases) {
      if (each.load.suite.empty()) each.load.suite = suite.name;
    }
    problems.attempt([&] {
      std::ranges::move(
          plan_microbenchmarks(cases, options, suite.method, "userbench run " + suite.name),
          std::back_inserter(all));
    });
  }
  problems.attempt([&] { filter_as_google_benchmark(all, file.options.overridden_by(flags)); });
  return all;
}

}  // namespace

Suite as_suite(const MicrobenchmarkSuite& suite) {
  return {.name = suite.name,
          .description = suite.description,
          .own_options =
              [suite] {
                OptionSpecs specs = suite.options;
                std::ranges::copy(microbenchmark_options(suite.method), std::back_inserter(specs));
                return specs;
              },
          .plan_cases = std::bind_front(plan_variants, suite),
          .takes_steps = false};
}

OptionSpec plugin_option() {
  return {"plugin",
          0,
          OptionSpec::Kind::kRepeated,
          OptionSpec::Scope::kRun,
          "LIB",
          "A library of cases for this suite",
          "Cases"};
}

std::vector<Microbenchmark> plugin_cases(const std::string& suite, const Options& options) {
  std::vector<Microbenchmark> cases;
  for (const Value& plugin : options.all("plugin")) {
    const std::string file = plugin.as_existing_file();
    const std::string workload = stable_hash(read_file(file));
    std::vector<std::string> suites;
    for (const auto& [owner, name] : cases_in(plugin, options)) {
      if (std::ranges::count(suites, owner) == 0) suites.push_back(owner);
      if (owner != suite) continue;
      if (!is_plain_name(owner) || !is_plain_name(name))
        plugin.fail(
            fmt::format("rename '{}' of '{}', with letters, digits and _-.=+ alone", name, owner));
      cases.push_back(
          {.id = name,
           .flags =
               fmt::format("--plugin {} --filter {}", shell_quote(plugin.as_path().string()), name),
           .load = {"plugin", {}, dump_line({{"library", file}, {"suite", suite}, {"name", name}})},
           .workload = workload});
    }
    if (std::ranges::count(suites, suite) > 0) continue;
    plugin.fail(
        fmt::format("{} has no case for a suite '{}'; {}", plugin.text, suite,
                    suites.empty() ? "register one with USERBENCH_CASE" : suggest(suite, suites)));
  }
  return cases;
}

Suite plugin_suite(const std::string& name) {
  const auto cases = [name](const Options& options) {
    if (options.find("plugin") == nullptr)
      throw InputError(
          fmt::format("no suite '{}' is built in; name its library with --plugin", name));
    return plugin_cases(name, options);
  };
  return as_suite({name, "Time or count the cases of a plugin", {plugin_option()}, {}, cases});
}

}  // namespace userbench
