#include "run/planning/parameters.hpp"

#include "base/text.hpp"
#include "os/process/secrets.hpp"
#include "run/plan.hpp"

namespace userbench {
namespace {

Scalar typed_value(const std::string& text) {
  if (const std::optional<std::int64_t> whole = parse_integer(text)) return *whole;
  if (const std::optional<double> number = parse_number(text)) return *number;
  const std::string word = lowercase(text);
  return word == "true" || word == "false" ? Scalar(word == "true") : Scalar(text);
}

/// A parameter is saved beside the case's other settings.
void require_free_name(const Value& name, const CaseSpec& spec) {
  const std::string key = read_dimension_name(name);
  const bool is_taken =
      spec.settings.saved().contains(key) ||
      has_item(std::array{"allocator", "cores", "instances", kEngineSetting, kStepSetting}, key);
  if (is_flag_for_secret(key)) name.fail("a parameter is saved, so give a secret with --env");
  if (is_taken) name.fail("'{}' is a setting of the case already; choose another name", key);
}

}  // namespace

OptionSpec parameter_option() {
  return {"param",
          0,
          kAccumulated,
          kChoosesWork,
          "K=V",
          "Measure each of these values, as in workers=0,2,4; a Python model's function gets it as "
          "a keyword, and in a command it replaces {K}",
          "Cases"};
}

void vary_parameters(std::vector<CaseSpec>& cases, const Options& options) {
  std::map<std::string, Value> lists;
  for (const Value& assignment : options.all("param")) {
    const auto [name, list] = assignment.as_assignment();
    lists[name] = {list, assignment.origin};
  }
  for (const auto& [name, list] : lists) {
    const std::vector<Value> values = list.as_list();
    require_plannable(static_cast<double>(cases.size() * values.size()));
    std::vector<CaseSpec> product;
    for (const CaseSpec& original : cases) {
      require_free_name({name, list.origin}, original);
      for (const Value& value : values) {
        CaseSpec& spec = product.emplace_back(original);
        spec.settings.others[lowercase(name)] = typed_value(value.text);
        spec.subject.parameters[name] = value.text;
        if (values.size() > 1) spec.keys_in_id.insert(lowercase(name));
      }
    }
    cases = std::move(product);
  }
}

}  // namespace userbench
