#include "userbenchmark/microbenchmark/planning.hpp"

#include <cctype>

#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "run/options/run_options.hpp"
#include "userbenchmark/microbenchmark/driver.hpp"

namespace userbench {
namespace {

/// The name is used as a folder name and as a glob, so it must be harmless as both.
bool is_plain_name(const std::string& name) {
  constexpr std::size_t kLongest = 200;
  const auto suits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-.=+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kLongest && name.find_first_of(".-") != 0 &&
         std::ranges::all_of(name, suits);
}

/// Returns the suite and the name of each case.
std::vector<std::pair<std::string, std::string>> cases_in(const Value& plugin,
                                                          const Options& options) {
  const Engine engine = read_engine(options);
  engine.require_installed("--plugin");
  std::vector<std::string> command{"env"};
  for (const auto& [name, value] : engine.variables)
    command.push_back(fmt::format("{}={}", name, value));
  if (engine.variables.empty()) command.clear();
  command.insert(command.end(), {engine.program(), "--list-cases", plugin.as_existing_file()});
  const ProgramOutput listed = run_program(command);
  if (listed.succeeded) return parse_json(listed.out, "the worker's list of cases");
  const std::vector<std::string> lines = split(listed.errors, '\n');
  const std::string cause = lines.empty() ? "the worker died while loading it" : lines.back();
  plugin.fail(cause.substr(cause.starts_with("error: ") ? cause.find(' ') + 1 : 0));
}

std::vector<CaseSpec> plan_subgroups(const MicrobenchmarkSuite& suite, const SuiteFile& file,
                                     const Options& flags, Problems& problems) {
  for (const SuiteFile::ModelSettings& entry : file.models)
    problems.add(entry.model.origin + ": settings for each model are for the suite 'cpu' alone");
  std::vector<CaseSpec> all;
  for (const Options& subgroup : file.subgroups.empty() ? std::vector{Options{}} : file.subgroups) {
    const Options options = file.options.overridden_by(subgroup).overridden_by(flags);
    std::vector<Microbenchmark> cases;
    problems.attempt([&] { cases = suite.cases(options); });
    problems.attempt([&] { all += plan_microbenchmarks(cases, options, suite.method); });
  }
  problems.attempt([&] { filter_as_google_benchmark(all, file.options.overridden_by(flags)); });
  return all;
}

}  // namespace

Suite as_suite(const MicrobenchmarkSuite& suite) {
  OptionSpecs options = suite.options;
  return {.name = suite.name,
          .description = suite.description,
          .options = options += microbenchmark_options(suite.method),
          .plan_cases = std::bind_front(plan_subgroups, suite),
          .make_driver = [] { return std::make_unique<MicrobenchmarkDriver>(); },
          .no_turns_reason =
              suite.method.tool == Method::Tool::kCallgrind
                  ? "counts do not vary, so run each variant once and use 'userbench compare'"
                  : "",
          .has_no_own_series = true};
}

OptionSpec plugin_option() {
  return {"plugin", 0,     kRepeated,
          kRun,     "LIB", "Load more cases for this suite from this shared library",
          "Cases"};
}

std::vector<Microbenchmark> plugin_cases(const std::string& suite, const Options& options) {
  std::vector<Microbenchmark> cases;
  for (const Value& plugin : options.all("plugin")) {
    const std::string file = plugin.as_existing_file();
    const std::string workload = stable_hash(read_file(file));
    std::vector<std::string> suites;
    for (const auto& [owner, name] : cases_in(plugin, options)) {
      if (!has_item(suites, owner)) suites.push_back(owner);
      if (owner != suite) continue;
      if (!is_plain_name(owner) || !is_plain_name(name))
        plugin.fail("rename '{}' of '{}', with letters, digits and _-.=+ alone", name, owner);
      cases.push_back(
          {{.name = name,
            .flags = {{"--plugin", plugin.as_path()}, {"--filter", name}},
            .loader = "plugin",
            .definition = dump_line({{"library", file}, {"suite", suite}, {"name", name}}),
            .content_hash = workload}});
    }
    if (has_item(suites, suite)) continue;
    plugin.fail("{} has no case for a suite '{}'; {}", plugin.text, suite,
                suites.empty() ? "register one with USERBENCH_CASE" : suggest(suite, suites));
  }
  return cases;
}

Suite plugin_suite(const std::string& name) {
  const auto cases = [name](const Options& options) {
    if (options.find("plugin") == nullptr)
      throw InputError("no suite '{}' is built in; name its library with --plugin", name);
    return plugin_cases(name, options);
  };
  return as_suite({name, "Time or count the cases of a plugin", {plugin_option()}, {}, cases});
}

}  // namespace userbench
