#include "studies/tune/saved_config.hpp"

#include <yaml-cpp/yaml.h>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/spec/external_model.hpp"
#include "os/files/destinations.hpp"
#include "os/input/yaml.hpp"
#include "os/machine/machine.hpp"
#include "run/planning/model_options.hpp"
#include "studies/tune/text.hpp"

namespace userbench {
namespace {

constexpr std::string_view kFirstLine = "# Written by 'userbench tune'.";

/// In a YAML, a relative path starts from the YAML's folder.
std::string as_seen_from(const fs::path& folder, const std::string& key, const std::string& text) {
  if (const auto source = key == "model" ? split_python_file(text) : std::nullopt)
    return as_seen_from(folder, key, source->first) + ':' + source->second;
  const fs::path path = text;
  const bool is_path = has_role(key, kNamesFile) && fs::is_regular_file(path) &&
                       (key != "model" || path.has_extension());
  if (!is_path || path.is_absolute()) return text;
  // The file's own name stays even if it is a link, since a model is named after it.
  return (fs::relative(fs::absolute(path).parent_path(), folder) / path.filename())
      .lexically_normal();
}

}  // namespace

void check_config_destination(const fs::path& file) {
  if (fs::is_regular_file(file) && fs::file_size(file) > 0 &&
      !read_file(file).starts_with(kFirstLine)) {
    throw InputError("--save: {} exists, and 'tune' did not write it; name another file",
                     file.string());
  }
  require_report_destination(file, "--save");
}

void save_config(const fs::path& file, const Tuning& tuning, const CaseSpec& spec) {
  const fs::path folder = fs::absolute(file).parent_path();
  std::string text = fmt::format("{}\n# {}\n", kFirstLine, printable(describe_finding(tuning)));
  YAML::Node config;
  for (const Flag& flag : spec.flags()) {
    const std::string key = normal_key(flag.name.substr(2));
    const std::string value = flag.value.value_or("true");
    if (key == "env" && !is_saved_variable(value)) {  // it may be a secret
      text += fmt::format("# Give --env {}=... with it.\n", value.substr(0, value.find('=')));
    } else {
      config[key].push_back(as_seen_from(folder, key, value));
    }
  }
  // A list of one would become part of the case's id.
  for (auto entry : config)
    if (entry.second.size() == 1) entry.second = entry.second[0].as<std::string>();
  write_file(file, text + YAML::Dump(config) + '\n');
}

}  // namespace userbench
