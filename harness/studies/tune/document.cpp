#include "studies/tune/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "results/documents.hpp"

namespace userbench {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
void to_json(Json& json, Fate fate) { json = kFateNames.at(static_cast<std::size_t>(fate)); }

void from_json(const Json& json, Fate& fate) {
  const auto* name = std::ranges::find(kFateNames, json.get<std::string>());
  fate = name == kFateNames.end() ? Fate::kFailed : static_cast<Fate>(name - kFateNames.begin());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Choice, flags, cpp, python)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Attempt, change, flags, fate, step_ms, gain,
                                                output_error, tolerance, note)
// NOLINTEND(misc-use-internal-linkage)

std::string tuning_document(const Tuning& tuning) {
  const std::optional<Interval>& interval = tuning.interval;
  return dump_document({
      {"schema_version", kSchemaVersion},
      {"case", tuning.id},
      {"objective", tuning.objective},
      {"status", to_string(tuning.status)},
      {"error", text_or_null(tuning.error)},
      {"speedup", tuning.speedup},
      {"interval", interval ? Json::array({interval->low, interval->high}) : Json()},
      {"confirmed", tuning.confirmed},
      {"pairs", tuning.pairs},
      {"stock_ms", tuning.stock_ms},
      {"flags", tuning.confirmed ? flags_of(tuning.best) : ""},
      {"command", tuning.command},
      {"best", tuning.best},
      {"attempts", tuning.attempts},
      {"untried", tuning.untried},
      {"warnings", tuning.warnings},
      {"settings", tuning.settings},
      {"environ", tuning.environment},
  });
}

bool is_tuning(const Json& document) {
  return document.contains("objective") && document.contains("attempts");
}

Tuning parse_tuning(const Json& document, const std::string& source) {
  try {
    require_known_schema(document, source);
    Tuning tuning{.id = document.at("case"),
                  .objective = document.at("objective"),
                  .status = parse_status(document.value("status", "")).value_or(Status::kFailed)};
    if (const auto interval = optional_member<std::pair<double, double>>(document, "interval"))
      tuning.interval = {interval->first, interval->second};
    read_member(document, "error", tuning.error);
    read_member(document, "speedup", tuning.speedup);
    read_member(document, "confirmed", tuning.confirmed);
    read_member(document, "pairs", tuning.pairs);
    read_member(document, "stock_ms", tuning.stock_ms);
    read_member(document, "command", tuning.command);
    read_member(document, "best", tuning.best);
    read_member(document, "attempts", tuning.attempts);
    read_member(document, "untried", tuning.untried);
    read_member(document, "warnings", tuning.warnings);
    read_member(document, "settings", tuning.settings);
    read_member(document, "environ", tuning.environment);
    return tuning;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged tuning: {}", source, describe_json_error(error)));
  }
}

}  // namespace userbench
