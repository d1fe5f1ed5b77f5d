#include "userbenchmark/cpu/torchbench_flags.hpp"

#include <array>

namespace userbench::cpu {
namespace {

struct Refusal {
  const char* key;
  /// A switch has no value name.
  std::string_view value_name;
  const char* advice;
  /// A value that asks for what we do anyway.
  std::string_view harmless;
};

constexpr const char* kCompileFirst =
    "use --backend compile, which runs torch.compile with Inductor";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"torchdynamo", "NAME", kCompileFirst},
    {"inductor", "", kCompileFirst},
    {"quant_engine", "NAME",
     "quantize in Python, save as TorchScript, and give that file to --model"},
    {"num_batch", "N", "a step is always one batch; remove it", "1"},
});

}  // namespace

OptionSpecs torchbench_options() {
  // It chooses how TorchBench judges outputs, whereas --accuracy records their error.
  OptionSpecs specs{{.key = "use_cosine_similarity", .kind = kSwitch}};
  for (const Refusal& refusal : kRefusals) {
    specs.push_back({.key = refusal.key,
                     .kind = refusal.value_name.empty() ? kSwitch : kSingle,
                     .value_name = std::string(refusal.value_name)});
  }
  return specs;
}

void allow_torchbench_abbreviations(OptionSpecs& specs) {
  constexpr auto kKeys = std::to_array<std::string_view>({"device",
                                                          "test",
                                                          "model",
                                                          "batch_size",
                                                          "config",
                                                          "metrics",
                                                          "nwarmup",
                                                          "niter",
                                                          "output",
                                                          "timeout",
                                                          "launcher",
                                                          "launcher_args",
                                                          "dryrun",
                                                          "output_iter_metrics",
                                                          "precision",
                                                          "quant_engine",
                                                          "channels_last",
                                                          "backend",
                                                          "no_ofi",
                                                          "fuser",
                                                          "torchdynamo",
                                                          "inductor",
                                                          "accuracy",
                                                          "num_batch",
                                                          "use_cosine_similarity"});
  for (OptionSpec& spec : specs) spec.can_be_shortened = has_item(kKeys, spec.key);
}

void refuse_impossible(const Options& options, Problems& problems) {
  for (const Refusal& refusal : kRefusals) {
    const Value* value = options.find(refusal.key);
    problems.attempt([&] {
      if (value == nullptr || (refusal.value_name.empty() && !value->as_switch())) return;
      if (value->text == refusal.harmless) return;
      value->fail("not supported; {}", refusal.advice);
    });
  }
}

}  // namespace userbench::cpu
