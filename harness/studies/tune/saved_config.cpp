#include "studies/tune/saved_config.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/input/flags.hpp"
#include "os/machine/machine.hpp"
#include "studies/tune/render.hpp"

namespace userbench {
namespace {

constexpr std::string_view kFirstLine = "# Written by 'userbench tune'.";
constexpr std::array<std::string_view, 5> kPathKeys{"model", "weights", "plugin", "reference",
                                                    "worker"};

/// In a YAML, a relative path starts from the YAML's folder.
std::string as_seen_from(const fs::path& folder, const OptionSpec& spec, const std::string& text) {
  const fs::path path = text;
  const bool is_path = std::ranges::count(kPathKeys, spec.key) > 0 && fs::is_regular_file(path) &&
                       (spec.key != "model" || path.has_extension());
  if (!is_path || path.is_absolute()) return text;
  // The file's own name stays even if it is a link, since a model is named after it.
  return (fs::relative(fs::absolute(path).parent_path(), folder) / path.filename())
      .lexically_normal();
}

}  // namespace

void check_config_destination(const fs::path& file) {
  if (fs::is_regular_file(file) && fs::file_size(file) > 0 &&
      !read_file(file).starts_with(kFirstLine)) {
    throw InputError(fmt::format(
        "--save: {} exists, and 'tune' did not write it; name another file", file.string()));
  }
  require_writable(file);
}

void save_config(const fs::path& file, const Tuning& tuning, const OptionSpecs& specs) {
  const Options options = parse_flags(specs, split_words(tuning.command).value()).options;
  const fs::path folder = fs::absolute(file).parent_path();
  std::string text = fmt::format("{}\n# {}\n", kFirstLine, printable(describe_finding(tuning)));
  YAML::Node config;
  for (const OptionSpec& spec : specs) {
    std::vector<std::string> values;
    for (const Value& value : options.all(spec.key)) {
      if (spec.key == "env" && !is_tuning_variable(value.text)) {  // it may be a secret
        text += fmt::format("# Give --env {}=... with it.\n", value.as_assignment().first);
      } else {
        values.push_back(as_seen_from(folder, spec, value.text));
      }
    }
    // A list of one would become part of the case's id.
    if (values.size() == 1) config[spec.key] = values.front();
    if (values.size() > 1) config[spec.key] = values;
  }
  write_file(file, text + YAML::Dump(config) + '\n');
}

}  // namespace userbench
