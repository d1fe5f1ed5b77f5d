#include "userbenchmark/suite.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/input/flags.hpp"
#include "os/process/secrets.hpp"
#include "run/commands/relay.hpp"
#include "run/options/device_options.hpp"
#include "run/options/variant_options.hpp"
#include "run/placement/placement_options.hpp"
#include "run/planning/model_options.hpp"
#include "run/planning/parameters.hpp"
#include "run/steps/step_driver.hpp"

namespace userbench::command {
namespace {

OptionSpecs command_options() {
  OptionSpecs specs{
      command_option(),
      {"step", 0, kSingle, kCase, "KIND",
       "End a step at each update of an optimizer (optimizer), call of the outermost module "
       "(forward), end of the command (process) or return of MODULE:FUNCTION (default: auto, the "
       "first of those three that it has)",
       "Cases"},
      parameter_option(),
      device_option(),
      {"name", 0, kSingle, kRun, "NAME",
       "Give the command this name in results (default: that of its script or program)", "Cases"},
      {"threads", 0, kList, kCase, "LIST",
       "Run with each of these numbers of compute threads (default: the command's own)", "Cases"},
      {"in_place", 0, kSwitch, kCommandLine, "",
       "Run the command in your own folder, and keep what it writes there", "Cases"}};
  specs += script_variant_options();
  specs += placement_options();
  specs += common_run_options();
  std::erase_if(specs, [](const OptionSpec& spec) {
    return spec.key.starts_with("launcher") || spec.key == "worker" || spec.key == "in_process";
  });
  return specs;
}

/// A command is named after its script or its module, or else after its program.
std::string name_of(const std::vector<std::string>& words) {
  std::string program = fs::path(words.front()).filename();
  const bool runs_python = starts_python(words);
  const bool runs_script = runs_python || program == "sh" || program == "bash";
  for (std::size_t index = 0; index < (runs_script ? words.size() : 1); ++index) {
    if (words[index].ends_with(".py") || words[index].ends_with(".sh"))
      return fs::path(words[index]).stem();
    if (runs_python && words[index] == "-m" && index + 1 < words.size() &&
        words[index + 1] != "torch.distributed.run")
      return words[index + 1];
  }
  return program;
}

Subject subject_of(const Value& line, const Options& options) {
  const std::vector<std::string> words =
      split_words(line.text).value_or(std::vector<std::string>{});
  if (words.empty()) line.fail("expected a command, with every quote closed");
  Subject subject{.flags = {{"--command", line_without_secrets(line.text)}}, .command = words};
  const Value* name = options.find("name");
  subject.name = read_model_name(name == nullptr ? Value{name_of(words), "--name"} : *name);
  if (name != nullptr) subject.flags.push_back({"--name", name->text});
  if (options.is_on("in_place")) subject.flags.push_back({"--in-place"});
  return subject;
}

void put_parameters_in(Subject& subject, const Options& options) {
  for (const auto& [name, value] : subject.parameters) {
    const std::vector<std::string> before = subject.command;
    for (std::string& word : subject.command) boost::replace_all(word, '{' + name + '}', value);
    if (subject.command == before)
      options.find("param")->fail("the command has no {{{}}} for its values to replace", name);
  }
  const std::string line = shell_line(subject.command);
  const std::string shown = line_without_secrets(line);
  subject.definition = dump_line(shown == line ? line : shown + hash_of_variable(line));
}

std::string read_step(const Value& step) {
  const std::size_t colon = step.text.find(':');
  if (colon == std::string::npos)
    return step.as_choice("kind of step", {kAutoStep, "optimizer", "forward", kProcessStep});
  if (colon == 0 || colon + 1 == step.text.size())
    step.fail("name a module and its function, as in train:train_step or loop:Trainer.step");
  return step.text;
}

std::vector<CaseSpec> cases_of(const Options& options, Problems& problems) {
  const Value* line = options.find(kCommandKey);
  if (line == nullptr)
    throw InputError("give the command after '--', as in 'userbench run -- python train.py'");
  CaseSpec common = read_case_options(options, problems);
  common.engine.kind = Engine::Kind::kCommand;
  common.subject = subject_of(*line, options);
  common.settings.model = common.subject.name;
  if (const Value* given = options.find("step")) {
    const std::string step = read_step(*given);
    if (step != kAutoStep) {
      common.settings.others[kStepSetting] = step;
      common.subject.details = {{"--step", step}};
    }
  }
  for (const char* key : {"threads", "allocator", "precision", "backend"})
    if (options.is_listed(key)) common.keys_in_id.insert(key);

  std::vector<CaseSpec> cases;
  for (CaseSpec spec : read_placements(common, options)) {
    spec.layout.runs_in_place = options.is_on("in_place");
    for (const Settings& variant : read_variants(spec.settings, spec.engine, options)) {
      spec.settings = variant;
      // Nobody knows the precision of a script that is left as it is.
      if (!variant.names_lower_precision()) spec.settings.precision.clear();
      if (options.find("threads") == nullptr) cases.push_back(spec);
      for (const Value& threads : options.all("threads"))
        cases.emplace_back(spec).settings.threads = threads.as_integer(1, kMostThreads);
    }
  }
  vary_parameters(cases, options);
  for (CaseSpec& spec : cases) put_parameters_in(spec.subject, options);
  return cases;
}

std::vector<CaseSpec> plan_commands(const SuiteFile& file, const Options& flags,
                                    Problems& problems) {
  // Each case has a workspace of its own.
  constexpr std::size_t kMostCases = 256;
  for (const SuiteFile::ModelSettings& entry : file.models)
    problems.add(entry.model.origin + ": a suite of commands has no models");
  std::vector<CaseSpec> cases;
  for (const Options& subgroup : file.subgroups.empty() ? std::vector{Options{}} : file.subgroups) {
    problems.attempt([&] {
      cases += cases_of(file.options.overridden_by(subgroup).overridden_by(flags), problems);
    });
    if (cases.size() > kMostCases)
      throw InputError("the lists give more than {} commands, the limit; split the run",
                       kMostCases);
  }
  return cases;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return {
      .name = "command",
      .description = "Time and profile the steps of a script as it is, or time any other command",
      .options = command_options(),
      .plan_cases = plan_commands,
      .make_driver = [] { return std::make_unique<StepDriver>(); }};
}

}  // namespace userbench::command
