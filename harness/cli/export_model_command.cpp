#include "base/json.hpp"
#include "base/sequences.hpp"
#include "cli/commands.hpp"
#include "models/spec/external_model.hpp"
#include "run/options/run_options.hpp"

namespace userbench::cli {

int export_model_command(const Words& words) {
  const OptionSpecs options{
      {"input", 0, kRepeated, kCommandLine, "INPUT",
       "Export with this argument in place of the model's example, written as for 'run cpu'"},
      {"dynamic", 0, kRepeated, kCommandLine, "NAME=AXIS",
       "Let this size vary in every input that has the axis, as in batch or seq=1"},
      {"weights", 0, kSwitch, kCommandLine, "", "Write only the weights, for 'run cpu --weights'"},
      python_option()};
  const std::optional<Flags> flags = parse_command(
      {"export-model MODEL OUTPUT [flags]",
       "Save a Python model as TorchScript (.pt), lite (.ptl), AOTInductor (.pt2) or ONNX (.onnx), "
       "with a model YAML beside it",
       options, 2, 2},
      words);
  if (!flags) return kExitOk;
  Engine engine = read_engine(flags->options);
  engine.kind = Engine::Kind::kPython;
  const ModelConfig model =
      external_model_config({flags->operands.front(), "MODEL"}, false, flags->options.all("input"));
  Words arguments;
  for (const InputSpec& input : model.definition.inputs)
    arguments.push_back("--input=" + dump_line(input));
  if (!model.batch_size.empty())
    arguments.push_back(fmt::format("--batch-size={}", model.batch_size.at("eval")));
  for (const Value& size : flags->options.all("dynamic"))
    arguments.push_back("--dynamic=" + size.text);
  if (flags->options.is_on("weights")) arguments.emplace_back("--weights");
  arguments += {"--", model.definition.source, flags->operands.back()};
  Words command = engine.command();
  replace_process({.arguments = command += arguments});
}

}  // namespace userbench::cli
