#include "results/documents.hpp"

#include "os/process/secrets.hpp"
#include "results/members.hpp"
#include "results/metrics.hpp"
#include "results/other_tools/torchbench.hpp"

namespace userbench {
namespace {

Json environ_json(const Result& result) {
  Json json = result.environment;
  if (!result.tags.empty()) json["tags"] = result.tags;
  return json;
}

Json value_json(const Metric& metric) {
  return metric.samples ? Json(*metric.samples) : Json(metric.value);
}

/// The keys of `metric_info` that say how a value was taken.
void definition_members(auto& metric, auto&& member) {
  member.if_set("former", metric.is_former);
  member.if_set("former_value", metric.former_value);
  member.if_set("libraries", metric.libraries);
}

/// Adds the keys that hold a run's measurements, apart from `cases`.
void add_figures(Json& json, const Result& run, std::span<const CaseResult> cases) {
  Json values = Json::object();
  Json infos = Json::object();
  for (const CaseResult& entry : cases) {
    for (const Metric& metric : entry.metrics) {
      values[metric.key] = value_json(metric);
      definition_members(metric, JsonWriter{infos[metric.key] = metric.info});
    }
  }
  json["environ"] = environ_json(run);
  json["metrics"] = std::move(values);
  json["metric_info"] = std::move(infos);
}

/// The keys of a summary that say how the run came about.
void planning_members(auto& result, auto&& member) {
  member("view", result.view);
  member("flags", result.flags);
  member.if_set("shard", result.shard);
  member.if_set("merged_from", result.merged_from);
}

void read_metrics(const Json& document, Result& result) {
  const Json& infos = member_or_null(document, "metric_info");
  CaseIndex cases(result);
  std::vector<Metric> metrics;
  metrics.reserve(document.at("metrics").size());
  for (const auto& [key, value] : document.at("metrics").items()) {
    Metric& metric = metrics.emplace_back(Metric{.key = key});
    if (value.is_array()) {
      metric.samples = value.get<std::vector<double>>();
    } else {
      metric.value = value.get<Scalar>();
    }
    metric.info = complete_info(key, optional_member<MetricInfo>(infos, key.c_str()), result);
    definition_members(metric, JsonReader{member_or_null(infos, key.c_str())});
    if (result.predates_sustained && was_redefined(metric.info)) metric.is_former = true;
  }
  if (result.producer == Producer::kTorchBench) set_failures_apart(metrics);
  for (Metric& metric : metrics) {
    CaseResult& owner = cases.find_or_add(metric.info.case_id, Status::kOk);
    add_saved_metric(owner, std::move(metric));
  }
}

void restore_home(Fields& environment) {
  for (Scalar& value : environment | std::views::values)
    if (auto* text = std::get_if<std::string>(&value)) *text = without_tilde(std::move(*text));
}

Result parse_members(const Json& document) {
  Result result{.producer = document.contains("schema_version") ? Producer::kUserbench
                                                                : Producer::kTorchBench};
  const JsonReader member{document};
  const Json& version = member_or_null(document, "schema_version");
  result.predates_sustained = !version.is_number() || version.get<double>() < 2;
  member("name", result.name);
  member("run_id", result.run_id);
  member("folder", result.folder);
  member("environ", result.environment);
  if (result.environment.erase("tags") > 0) JsonReader{document.at("environ")}("tags", result.tags);
  restore_home(result.environment);
  planning_members(result, member);
  if (document.contains("winner")) result.race = document.get<Race>();
  const Json& cases = member_or_null(document, "cases");
  result.cases.reserve(cases.size());
  for (const Json& json : cases) {
    CaseResult& entry = result.cases.emplace_back(json.get<CaseResult>());
    if (const std::string status = json.at("status");
        entry.error.empty() && !parse_enum<Status>(status))
      entry.error = fmt::format("unknown status '{}'", status);
    // Release 0.1.0 masked fewer values.
    static const Secrets secrets;
    if (!entry.error.empty()) entry.error = secrets.hide(entry.error);
    entry.lists_only_imports = result.predates_sustained;
    restore_home(entry.environment);
  }
  read_metrics(document, result);
  return result;
}

}  // namespace

std::string summary_document(const Result& result) {
  Json json{{"name", result.name},
            {"schema_version", kSchemaVersion},
            {"run_id", result.run_id},
            {"folder", result.folder}};
  if (result.race) json.update(Json(*result.race));
  add_figures(json, result, result.cases);
  planning_members(result, JsonWriter{json});
  json["cases"] = result.cases;
  return with_tilde(dump_document(json));
}

std::string journal_line(const Result& run, const CaseResult& entry) {
  Json json{{"run_id", run.run_id}, {"case", entry}};
  add_figures(json, run, {&entry, 1});
  return with_tilde(dump_line(json)) + '\n';
}

std::string process_document(const Result& run, const std::vector<Metric>& metrics) {
  Json values = Json::object();
  for (const Metric& metric : metrics) values[metric.key] = value_json(metric);
  return with_tilde(dump_document({{"name", run.name},
                                   {"schema_version", kSchemaVersion},
                                   {"environ", environ_json(run)},
                                   {"metrics", values}}));
}

std::string versioned_document(const Json& members) {
  Json json{{"schema_version", kSchemaVersion}};
  json.update(members);
  return with_tilde(dump_document(json));
}

Result parse_summary(const Json& document, const std::string& source) {
  if (!document.contains("metrics") || !document.at("metrics").is_object()) {
    throw InputError(
        "{}: not a result, as it has no \"metrics\"; a run's summary is "
        "results/<suite>/metrics-<time>.json",
        source);
  }
  require_known_schema(document, source);
  try {
    return parse_members(document);
  } catch (const Json::exception& error) {
    throw InputError("{}: damaged result: {}", source, describe_json_error(error));
  }
}

void require_known_schema(const Json& document, const std::string& source) {
  const Json& version = member_or_null(document, "schema_version");
  if (version.is_null() || (version.is_number() && version.get<double>() <= kSchemaVersion)) return;
  throw InputError("{}: has schema version {}, and this userbench reads up to {}; upgrade it",
                   source, dump_line(version), kSchemaVersion);
}

}  // namespace userbench
