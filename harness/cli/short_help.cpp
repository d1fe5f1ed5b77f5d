#include "cli/short_help.hpp"

#include <array>

#include "base/text.hpp"

namespace userbench::cli {
namespace {

struct Essentials {
  std::string_view command;
  /// The keys of its main options.
  std::string_view keys;
  std::array<std::string_view, 2> examples;
};

constexpr auto kEssentials = std::to_array<Essentials>({
    {"run cpu",
     "model input test batch_size threads precision backend config budget profile group_by json",
     {"--model resnet50 --profile", "--model net.py:make --test train --group-by module"}},
    {"run serve",
     "model input rate concurrency target instances max_batch max_wait threads backend budget json",
     {"--model resnet18 --target p99=100ms", "--model net.py:make --rate 10,20,40"}},
    {"run generate",
     "model weights prompt tokens batch_size threads precision budget group_by json",
     {"--prompt 128,512 --precision fp32,int8", "--model transformers:gpt2"}},
    {"ab",
     "model input test batch_size base head control treatment threshold budget markdown json",
     {"--model net.py:make --base main", "--model resnet50 --treatment='--threads 1'"}},
    {"bisect",
     "model input test batch_size build threshold budget json",
     {"v1.2 main --model net.py:make", "HEAD~20 HEAD --model net.py:make --threshold 5%"}},
    {"race",
     "model input batch_size backend precision threads tolerance group_by budget markdown json",
     {"--model net.py:make", "--model resnet50 --backend eager,onnxruntime --group-by module"}},
    {"tune",
     "model input test batch_size objective allow_precision budget save json",
     {"--model resnet50 --batch-size 8", "--model net.py:make --allow-precision --save best.yaml"}},
});

}  // namespace

std::string short_help(const Syntax& syntax) {
  const std::string usage = "userbench " + syntax.usage;
  for (const auto& [command, keys, examples] : kEssentials) {
    if (!syntax.usage.starts_with(std::string(command) + ' ')) continue;
    OptionSpecs main;
    for (const std::string& key : split(keys, ' ')) {
      if (const OptionSpec* spec = find_item(syntax.options, key, &OptionSpec::key))
        main.emplace_back(*spec).group = "Options";
    }
    return fmt::format(
        "{0}\nExamples:\n  userbench {1} {2}\n  userbench {1} {3}\n\n'userbench {1} --help' lists "
        "all its flags.\n",
        render_help(usage, syntax.description, main), command, examples[0], examples[1]);
  }
  return render_help(usage, syntax.description, syntax.options);
}

}  // namespace userbench::cli
