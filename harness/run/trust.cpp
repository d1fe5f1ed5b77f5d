#include "run/trust.hpp"

#include "base/errors.hpp"
#include "os/console.hpp"
#include "os/files/marks.hpp"
#include "os/input/flags.hpp"
#include "os/process/secrets.hpp"
#include "run/options/run_options.hpp"
#include "run/planning/model_options.hpp"

namespace userbench {
namespace {

/// A model YAML that only sizes a built-in architecture is data.
bool is_plain_yaml(const fs::path& file) try {
  if (file.extension() != ".yaml" && file.extension() != ".yml") return false;
  const ModelDefinition model = read_model_config(file).definition;
  return model.is_built_in() && model.plugins.empty();
} catch (const InputError&) {
  return false;
}

bool is_program(const std::string& key, const std::string& value) {
  if (key == "env") {
    // The value of a variable that is not saved comes from the user's own shell.
    const std::string name = value.substr(0, value.find('='));
    return is_saved_variable(name) && (!is_tuning_variable(name) || name == "LD_PRELOAD" ||
                                       name.find("LIBRAR") != std::string::npos);
  }
  if (key != "model") return has_role(key, kNamesProgram);
  const std::size_t colon = value.rfind(':');
  if (colon != std::string::npos &&
      has_item(std::array{"torchvision", "timm", "transformers"}, value.substr(0, colon)))
    return false;
  // Any other model file may hold code, or name some.
  std::error_code absent;
  return !value.ends_with(".onnx") && !is_plain_yaml(value) &&
         (colon != std::string::npos || fs::path(value).has_extension() ||
          fs::is_regular_file(value, absent));
}

std::string flag_text(const std::string& key, const std::string& value) {
  return fmt::format("--{} {}", key, shell_quote(value));
}

std::string subject_of(const std::string& run_id) {
  return fmt::format("run {} in {}", run_id, fs::current_path().string());
}

/// A branch of results that is checked out in the repository is another working tree, so its files
/// are not among these.
bool is_tracked_here(const std::string& file) {
  std::error_code absent;
  return fs::is_regular_file(file, absent) &&
         !capture_output(
              {"git", "--literal-pathspecs", "ls-files", "--recurse-submodules", "--", file})
              .value_or("")
              .empty();
}

bool is_model_of_repository(const std::string& key, const std::string& value) {
  if (key != "model" && key != "config" && key != "reference") return false;
  const std::size_t colon = value.rfind(':');
  std::string place = value.substr(0, colon);
  if (colon == std::string::npos || place.ends_with(".py")) return is_tracked_here(place);
  std::ranges::replace(place, '.', '/');
  return std::ranges::any_of(std::array{place, "src/" + place}, [](const std::string& module) {
    return is_tracked_here(module + ".py") || is_tracked_here(module + "/__init__.py");
  });
}

std::string as_typed(const std::string& command) {
  const std::vector<std::string> words = split_words(command).value_or(std::vector<std::string>{});
  if (std::ranges::any_of(words,
                          [](const std::string& word) { return word.ends_with(kWithheldEnd); }))
    throw InputError("the command was saved without its secrets; type it again after '--'");
  return shell_line(mapped(words, without_tilde));
}

std::string same_value_in_shell(const std::string& name, const Fields& environment) {
  const char* value = std::getenv(name.c_str());
  const auto hash = field<std::string>(environment, kVariableKeyStart + name);
  if (value == nullptr || (hash && hash->find(hash_of_variable(value)) == std::string::npos))
    throw InputError("the run had --env {0}, whose value was not saved; add --env {0}=VALUE", name);
  if (!hash) print_warning("the value of --env {} was not saved, so this shell's is used", name);
  return value;
}

}  // namespace

void mark_programs(const std::string& run_id, const Plan& plan) {
  std::set<std::string> seen;
  std::set<std::string> programs;
  const auto add = [&](const std::string& flag, const std::string& value) {
    const std::string text = flag_text(flag.substr(2), value);
    if (seen.insert(text).second && is_program(flag.substr(2), value)) programs.insert(text);
  };
  for (const CaseSpec& spec : plan.cases)
    for (const Flag& flag : spec.flags()) add(flag.name, flag.value.value_or(""));
  for (const std::string& word : plan.flags)
    add(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  if (programs.empty()) return;
  for (const std::string& earlier : split(read_mark(subject_of(run_id)), '\0'))
    programs.insert(earlier);
  leave_mark(subject_of(run_id), join({programs.begin(), programs.end()}, {"\0", 1}));
}

std::vector<std::string> run_ids_of(const Result& result) {
  std::vector<std::string> ids{result.run_id};
  return ids += result.merged_from;
}

void require_trusted_programs(const Options& saved, const Options& typed,
                              const std::vector<std::string>& run_ids) {
  std::vector<std::string> marked;
  for (const std::string& id : run_ids) marked += split(read_mark(subject_of(id)), '\0');
  std::vector<std::string> refused;
  OptionSpecs programs = specs_with(model_options(), kNamesProgram);
  for (const OptionSpec& spec : programs += {command_option()}) {
    const std::string& key = spec.key;
    for (const Value& value : saved.all(key)) {
      if (is_program(key, value.text) && !has_item(typed.all(key), value.text, &Value::text) &&
          !has_item(marked, flag_text(key, value.text)) && !is_model_of_repository(key, value.text))
        refused.push_back(flag_text(key, value.text));
    }
  }
  if (refused.empty()) return;
  throw InputError(
      printable(fmt::format("you did not make this result here, so what it names was not started; "
                            "if you trust that, add {}",
                            join(refused, " "))));
}

Options with_withheld_parts(Options saved, const Options& typed, const Fields& environment) {
  if (const Value* line = saved.find(kCommandKey);
      line != nullptr && typed.find(kCommandKey) == nullptr)
    saved.add(command_option(), {as_typed(line->text), line->origin});
  const Variables given = read_engine(typed).variables;
  const std::vector<Value> assignments = saved.all("env");
  saved.remove("env");
  for (const Value& assignment : assignments) {
    auto [name, value] = assignment.as_assignment();
    if (given.contains(name)) continue;
    if (!is_saved_variable(name)) value = same_value_in_shell(name, environment);
    saved.add({.key = "env", .kind = kAccumulated},
              {fmt::format("{}={}", name, value), assignment.origin});
  }
  return saved;
}

OptionSpecs program_options() {
  return {{"model", 'm', kList, kCommandLine, "LIST",
           "Let a result that you did not make here start these models"},
          {"worker", 0, kSingle, kCommandLine, "PATH", "Run the cases in this worker"},
          {"plugin", 0, kRepeated, kCommandLine, "LIB", "Load this library in the worker"},
          {"env", 0, kAccumulated, kCommandLine, "K=V", "Set this variable in the worker"},
          python_option(),
          command_option()};
}

}  // namespace userbench
