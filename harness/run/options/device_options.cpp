#include "run/options/device_options.hpp"

#include "base/text.hpp"

namespace userbench {

OptionSpec device_option() {
  return {kDeviceSetting,
          'd',
          kList,
          kCase,
          "DEVICE",
          "Run on this device: cpu, cuda or cuda:N (default: the CPU in 'run cpu', and else where "
          "the model's own code puts it)",
          "Cases"};
}

void read_device(CaseSpec& spec, const Options& options) {
  constexpr std::string_view kNumbered = "cuda:";
  constexpr int kMostGpus = 1024;
  const Value* given = options.find(kDeviceSetting);
  if (given == nullptr) return;
  if (options.all(kDeviceSetting).size() > 1) given->fail("give one device for each run");
  const std::string word = lowercase(trim(given->text));
  if (word == "gpu") given->fail("write cuda, as PyTorch does");
  if (word.starts_with(kNumbered)) {
    const int index = Value{word.substr(kNumbered.size()), given->origin}.as_integer(0, kMostGpus);
    spec.settings.others[kDeviceSetting] = index == 0 ? "cuda" : fmt::format("cuda:{}", index);
  } else if (given->as_choice("device", {"cpu", "cuda"}) == "cuda") {
    spec.settings.others[kDeviceSetting] = "cuda";
  } else {
    spec.layout.hides_gpus = true;
  }
}

Options defaults_of_run(const std::string& suite) {
  Options defaults;
  if (suite == "cpu") defaults.add(device_option(), {"cpu"});
  return defaults;
}

void name_after_device(Plan& plan) {
  const auto is_on_gpu = [](const CaseSpec& spec) { return spec.settings.is_on_gpu(); };
  if (plan.suite != "cpu" || !std::ranges::all_of(plan.cases, is_on_gpu)) return;
  plan.suite = "cuda";
  for (CaseSpec& spec : plan.cases) spec.suite = plan.suite;
}

CaseSpec with_found_device(CaseSpec spec, const Settings& found) {
  if (found.is_on_gpu() && spec.subject.model)
    spec.settings.others.emplace(kDeviceSetting, found.others.at(kDeviceSetting));
  return spec;
}

}  // namespace userbench
