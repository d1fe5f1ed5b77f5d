#include "base/json.hpp"
#include "base/sequences.hpp"
#include "cli/commands.hpp"
#include "models/spec/external_model.hpp"
#include "os/files/marks.hpp"
#include "run/options/run_options.hpp"

namespace userbench::cli {

int export_model_command(const Words& words) {
  const OptionSpecs options{
      {"input", 0, kRepeated, kCommandLine, "INPUT",
       "Export with this input instead of the model's example input; write it as for 'run cpu', "
       "such as 1x3x224x224"},
      {"dynamic", 0, kRepeated, kCommandLine, "NAME=AXIS",
       "Let the exported model accept any size along this axis of its inputs, as in batch or "
       "seq=1"},
      {"precision", 0, kSingle, kCommandLine, "NAME",
       "Save the model in this precision: fp32, bf16, fp16 or int8 (default: its own)"},
      {"weights", 0, kSwitch, kCommandLine, "",
       "Write only the model's weights, in a file that 'run cpu --weights' can load"},
      {"instrument", 0, kSwitch, kCommandLine, "",
       "Have a .pt2 package show its kernels and modules to --profile, which slows every step"},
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
  if (const Value* precision = flags->options.find("precision"))
    arguments.push_back(
        "--precision=" +
        precision->as_choice("precision", {kFullPrecision, "bf16", "fp16", kQuantizedPrecision}));
  if (flags->options.is_on("weights")) arguments.emplace_back("--weights");
  if (flags->options.is_on("instrument")) arguments.emplace_back("--instrument");
  std::vector<fs::path> files{flags->operands.back()};
  if (!flags->options.is_on("weights"))
    files.push_back(fs::path(files.front()).replace_extension(".yaml"));
  for (const fs::path& file : files) require_replaceable(file);
  arguments += {"--", model.definition.source, flags->operands.back()};
  Words command = engine.command();
  const ExitStatus status = ChildProcess({.arguments = command += arguments}).wait();
  for (const fs::path& file : files)
    if (fs::exists(file)) mark_as_written(file);
  return status.signal == 0 ? status.code : kExitSignalBase + status.signal;
}

}  // namespace userbench::cli
