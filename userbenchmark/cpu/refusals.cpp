#include "userbenchmark/cpu/refusals.hpp"

#include <array>

#include "base/text.hpp"

namespace userbench::cpu {
namespace {

struct Refusal {
  const char* key;
  /// A switch has no value name.
  std::string_view value_name;
  const char* advice;
};

constexpr const char* kCompileFirst =
    "use --backend compile, which runs torch.compile with Inductor";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"torchdynamo", "NAME", kCompileFirst},
    {"inductor", "", kCompileFirst},
    {"quant_engine", "NAME",
     "quantize in Python, save as TorchScript, and give that file to --model"},
    {"num_batch", "N", "a step is always one batch; remove it"},
});

}  // namespace

OptionSpecs refused_options() {
  OptionSpecs specs;
  for (const Refusal& refusal : kRefusals) {
    specs.push_back({.key = refusal.key,
                     .kind = refusal.value_name.empty() ? kSwitch : kSingle,
                     .value_name = std::string(refusal.value_name)});
  }
  return specs;
}

void refuse_impossible(const Options& options, Problems& problems) {
  for (const Value& device : options.all("device")) {
    if (lowercase(device.text) != "cpu")
      problems.add("{}: '{}' is not supported; use cpu", device.origin, device.text);
  }
  for (const Refusal& refusal : kRefusals) {
    const Value* value = options.find(refusal.key);
    problems.attempt([&] {
      if (value == nullptr || (refusal.value_name.empty() && !value->as_switch())) return;
      value->fail("not supported; {}", refusal.advice);
    });
  }
}

}  // namespace userbench::cpu
