#include "userbenchmark/cpu/refusals.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"

namespace userbench::cpu {
namespace {

struct Refusal {
  const char* key;
  /// Empty for a switch.
  std::string_view value_name;
  const char* advice;
};

constexpr const char* kEagerOnly =
    "models run eagerly, in fp32 and the default memory format; remove it";
constexpr const char* kPinYourself =
    "pin the run with taskset or numactl instead; the thread count follows";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"launcher", "", kPinYourself},
    {"launcher_args", "FLAGS", kPinYourself},
    {"channels_last", "", kEagerOnly},
    {"backend", "NAME", kEagerOnly},
    {"no_ofi", "", kEagerOnly},
    {"fuser", "NAME", kEagerOnly},
    {"torchdynamo", "NAME", kEagerOnly},
    {"inductor", "", kEagerOnly},
    {"quant_engine", "NAME", kEagerOnly},
    {"accuracy", "", kEagerOnly},
    {"num_batch", "N", "a step is always one batch; remove it"},
});

void allow_only(const Options& options, const char* key, std::string_view allowed,
                Problems& problems) {
  for (const Value& value : options.all(key)) {
    if (lowercase(value.text) == allowed) continue;
    problems.add(
        fmt::format("{}: '{}' is not supported; use {}", value.origin, value.text, allowed));
  }
}

}  // namespace

OptionSpecs refused_options() {
  OptionSpecs specs;
  for (const Refusal& refusal : kRefusals) {
    specs.push_back(
        {.key = refusal.key,
         .kind = refusal.value_name.empty() ? OptionSpec::Kind::kSwitch : OptionSpec::Kind::kSingle,
         .value_name = std::string(refusal.value_name)});
  }
  return specs;
}

void refuse_impossible(const Options& options, Problems& problems) {
  allow_only(options, "device", "cpu", problems);
  allow_only(options, "precision", "fp32", problems);
  for (const Refusal& refusal : kRefusals) {
    const Value* value = options.find(refusal.key);
    problems.attempt([&] {
      if (value == nullptr || (refusal.value_name.empty() && !value->as_switch())) return;
      value->fail(fmt::format("not supported; {}", refusal.advice));
    });
  }
}

}  // namespace userbench::cpu
