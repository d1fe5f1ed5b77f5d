#include "userbenchmark/cpu/derived.hpp"

#include "userbenchmark/cpu/torchbench_flags.hpp"

namespace userbench::cpu {

OptionSpecs options_for_eval(std::vector<std::string> left_out,
                             const std::map<std::string, std::string>& helps) {
  left_out += {"device", "accuracy", "reference", "output_iter_metrics"};
  left_out += mapped(torchbench_options(), &OptionSpec::key);
  OptionSpecs specs = suite().options;
  std::erase_if(specs, [&](const OptionSpec& spec) { return has_item(left_out, spec.key); });
  for (OptionSpec& spec : specs) {
    spec.can_be_shortened = false;
    if (helps.contains(spec.key)) spec.help = helps.at(spec.key);
    // A saved command names these two, but the user has no choice to make.
    if (spec.key == "test" || spec.key == "metrics") spec.help.clear();
  }
  return specs;
}

std::vector<CaseSpec> plan_evals(SuiteFile file, const Options& flags, Problems& problems) {
  file.options.add({.key = kBuiltinBatchSize}, {"1"});
  std::vector<CaseSpec> cases = suite().plan_cases(file, flags, problems);
  for (CaseSpec& spec : cases) {
    if (spec.settings.trains())
      throw InputError("--test: this suite does not train; use 'run cpu'");
    spec.metrics = {.kinds = {"cpu_peak_mem"}};
  }
  return cases;
}

void vary_setting(std::vector<CaseSpec>& cases, const Options& options, const std::string& key,
                  const std::function<Scalar(const Value&)>& read) {
  const std::vector<Scalar> values = mapped(options.all(key), read);
  if (values.empty()) return;
  require_plannable(static_cast<double>(cases.size()) * static_cast<double>(values.size()));
  std::vector<CaseSpec> product;
  for (const CaseSpec& original : cases) {
    for (const Scalar& value : values) {
      CaseSpec& spec = product.emplace_back(original);
      if (value == Scalar()) continue;
      spec.settings = spec.settings.with({{key, value}});
      spec.subject.details.push_back({OptionSpec{.key = key}.flag(), to_text(value)});
      if (options.is_listed(key)) spec.keys_in_id.insert(key);
    }
  }
  cases = std::move(product);
}

}  // namespace userbench::cpu
