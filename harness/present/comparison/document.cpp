#include "present/comparison/document.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "results/documents.hpp"

namespace userbench {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Difference, field, control, treatment, cases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PairTimes, control_ms, treatment_ms)

void to_json(Json& json, const Cause& cause) {
  json = {{"name", cause.name},
          {"module", cause.module},
          {"shapes", cause.shapes},
          {"delta_ms", cause.delta_instructions ? Json() : Json(cause.delta_ms)},
          {"control_calls", cause.control_calls},
          {"treatment_calls", cause.treatment_calls}};
  if (cause.delta_instructions)
    json.update({{"delta_instructions", cause.delta_instructions}, {"inclusive", cause.inclusive}});
}

void from_json(const Json& json, Cause& cause) {
  read_member(json, "name", cause.name);
  read_member(json, "module", cause.module);
  read_member(json, "shapes", cause.shapes);
  read_member(json, "delta_ms", cause.delta_ms);
  read_member(json, "control_calls", cause.control_calls);
  read_member(json, "treatment_calls", cause.treatment_calls);
  read_member(json, "delta_instructions", cause.delta_instructions);
  read_member(json, "inclusive", cause.inclusive);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

Json side_json(const SideSummary& side) {
  return {{"label", side.label}, {"source", side.source}, {"environ", side.environment}};
}

SideSummary parse_side(const Json& json) {
  return {json.value("label", ""), json.value("source", ""), json.value("environ", Fields{})};
}

Json row_json(const ComparisonRow& row) {
  Json json{
      {"metric", row.metric},
      {"case", row.info.case_id},
      {"quantity", row.info.quantity},
      {"unit", row.info.unit},
      {"better", to_string(row.info.better)},
      {"verdict", to_string(row.verdict)},
      {"basis", row.basis ? Json(to_string(*row.basis)) : Json()},
      {"control", row.control},
      {"treatment", row.treatment},
      {"ratio", row.ratio},
      {"interval", row.interval ? Json::array({row.interval->low, row.interval->high}) : Json()},
      {"threshold", row.threshold},
      {"note", row.note},
      {"report_only", row.report_only},
      {"derived", row.derived},
      {"causes", row.causes}};
  if (!row.pairs.empty()) json["pairs"] = row.pairs;
  return json;
}

ComparisonRow parse_row(const Json& json) {
  ComparisonRow row{
      .metric = json.at("metric"),
      .info = {json.value("case", ""), json.value("unit", ""),
               parse_better(json.value("better", "")), json.value("quantity", "")},
      .verdict = parse_verdict(json.value("verdict", "")).value_or(Verdict::kInconclusive),
      .basis = parse_basis(optional_member<std::string>(json, "basis").value_or(""))};
  if (const auto interval = optional_member<std::pair<double, double>>(json, "interval")) {
    row.interval = {interval->first, interval->second};
  }
  read_member(json, "control", row.control);
  read_member(json, "treatment", row.treatment);
  read_member(json, "ratio", row.ratio);
  read_member(json, "threshold", row.threshold);
  read_member(json, "note", row.note);
  read_member(json, "report_only", row.report_only);
  read_member(json, "derived", row.derived);
  read_member(json, "causes", row.causes);
  read_member(json, "pairs", row.pairs);
  return row;
}

}  // namespace

std::string comparison_document(const Comparison& comparison) {
  Json json{{"schema_version", kSchemaVersion},
            {"verdict", to_string(comparison.verdict())},
            {"geometric_mean", comparison.geometric_mean()},
            {"control", side_json(comparison.control)},
            {"treatment", side_json(comparison.treatment)},
            {"differences", comparison.differences},
            {"notes", comparison.notes},
            {"rows", Json::array()}};
  for (const ComparisonRow& row : comparison.rows) json["rows"].push_back(row_json(row));
  return dump_document(json);
}

Json differences_json(const std::vector<Difference>& differences) { return differences; }

Json causes_json(const std::vector<Cause>& causes) { return causes; }

bool is_comparison(const Json& document) {
  return document.contains("verdict") && document.contains("rows");
}

Comparison parse_comparison(const Json& document, const std::string& source) {
  try {
    require_known_schema(document, source);
    Comparison comparison{.control = parse_side(document.at("control")),
                          .treatment = parse_side(document.at("treatment"))};
    read_member(document, "differences", comparison.differences);
    read_member(document, "notes", comparison.notes);
    for (const Json& row : document.at("rows")) comparison.rows.push_back(parse_row(row));
    return comparison;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged comparison: {}", source, describe_json_error(error)));
  }
}

}  // namespace userbench
