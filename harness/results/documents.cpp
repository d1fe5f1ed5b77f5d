#include "results/documents.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "results/placement_json.hpp"

namespace userbench {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Accuracy, reference, max_abs_error, relative_error, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(InstructionCounts, runs, isa, total, denoised,
                                                functions, operators)
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// A member that may be absent, without the copy that Json::value() makes.
const Json& member_or_null(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

Json environ_json(const Result& result) {
  Json json = result.environment;
  if (!result.tags.empty()) json["tags"] = result.tags;
  return json;
}

Json values_json(const std::vector<Metric>& metrics) {
  Json json = Json::object();
  for (const Metric& metric : metrics) {
    json[metric.key] = metric.series ? Json(*metric.series) : Json(metric.value);
  }
  return json;
}

Json info_json(const std::vector<Metric>& metrics) {
  Json json = Json::object();
  for (const Metric& metric : metrics) {
    if (!metric.info) continue;
    json[metric.key] = {{"case", metric.info->case_id},
                        {"unit", metric.info->unit},
                        {"better", to_string(metric.info->better)}};
  }
  return json;
}

Json process_json(const ProcessSamples& process) {
  Json json{{"pid", process.pid},
            {"load_ms", process.load_ms},
            {"first_step_ms", process.first_step_ms},
            {"peak_rss_bytes", process.peak_rss_bytes},
            {"warmup_stop_reason", text_or_null(process.warmup_stop_reason)},
            {"stop_reason", text_or_null(process.stop_reason)},
            {"usage", process.usage}};
  if (process.instance != 0) json["instance"] = process.instance;
  if (process.redone_steps != 0) json["redone_steps"] = process.redone_steps;
  if (process.rival_pid) json["rival_pid"] = *process.rival_pid;
  if (process.runs_per_step) json["runs_per_step"] = *process.runs_per_step;
  if (process.flops) json["flops"] = *process.flops;
  if (process.bytes) json["bytes"] = *process.bytes;
  if (process.instructions) json["instructions"] = *process.instructions;
  json.update({{"warmup_ms", process.warmup_ms}, {"steps_ms", process.steps_ms}});
  return json;
}

ProcessSamples parse_process(const Json& json) {
  ProcessSamples process;
  read_member(json, "pid", process.pid);
  read_member(json, "load_ms", process.load_ms);
  read_member(json, "first_step_ms", process.first_step_ms);
  read_member(json, "peak_rss_bytes", process.peak_rss_bytes);
  read_member(json, "warmup_stop_reason", process.warmup_stop_reason);
  read_member(json, "stop_reason", process.stop_reason);
  read_member(json, "usage", process.usage);
  read_member(json, "instance", process.instance);
  read_member(json, "redone_steps", process.redone_steps);
  read_member(json, "rival_pid", process.rival_pid);
  read_member(json, "runs_per_step", process.runs_per_step);
  read_member(json, "flops", process.flops);
  read_member(json, "bytes", process.bytes);
  read_member(json, "instructions", process.instructions);
  read_member(json, "warmup_ms", process.warmup_ms);
  read_member(json, "steps_ms", process.steps_ms);
  return process;
}

Json case_json(const CaseResult& result) {
  Json json{{"id", result.id},
            {"status", to_string(result.status)},
            {"error", text_or_null(result.error)},
            {"warnings", result.warnings},
            {"parameters", result.parameters},
            {"command", result.command},
            {"workload", result.workload},
            {"settings", result.settings},
            {"processes", Json::array()}};
  for (const ProcessSamples& process : result.processes)
    json["processes"].push_back(process_json(process));
  if (!result.instances.empty()) json["instances"] = result.instances;
  if (!result.environment.empty()) json["environ"] = result.environment;
  if (result.accuracy) json["accuracy"] = *result.accuracy;
  if (result.profile) json["profile"] = *result.profile;
  return json;
}

CaseResult parse_case(const Json& json) {
  // A status from a later release is at least not a success.
  const std::string status = json.at("status");
  CaseResult result{.id = json.at("id"), .status = parse_status(status).value_or(Status::kFailed)};
  if (!parse_status(status)) result.error = fmt::format("unknown status '{}'", status);
  read_member(json, "error", result.error);
  read_member(json, "warnings", result.warnings);
  read_member(json, "parameters", result.parameters);
  read_member(json, "command", result.command);
  read_member(json, "workload", result.workload);
  read_member(json, "settings", result.settings);
  read_member(json, "environ", result.environment);
  read_member(json, "instances", result.instances);
  read_member(json, "accuracy", result.accuracy);
  read_member(json, "profile", result.profile);
  for (const Json& process : member_or_null(json, "processes")) {
    result.processes.push_back(parse_process(process));
  }
  return result;
}

std::vector<Metric> parse_metrics(const Json& document) {
  const Json& infos = member_or_null(document, "metric_info");
  std::vector<Metric> metrics;
  metrics.reserve(document.at("metrics").size());
  for (const auto& [key, value] : document.at("metrics").items()) {
    Metric& metric = metrics.emplace_back(Metric{.key = key});
    if (value.is_array()) {
      metric.series = value.get<std::vector<double>>();
    } else {
      metric.value = value.get<Scalar>();
    }
    if (const auto info = infos.find(key); info != infos.end()) {
      metric.info = {.case_id = info->value("case", ""),
                     .unit = info->value("unit", ""),
                     .better = parse_better(info->value("better", ""))};
    }
  }
  return metrics;
}

Result parse_members(const Json& document) {
  Result result{.metrics = parse_metrics(document),
                .producer = document.contains("schema_version") ? Producer::kUserbench
                                                                : Producer::kTorchBench};
  read_member(document, "name", result.name);
  read_member(document, "run_id", result.run_id);
  read_member(document, "folder", result.folder);
  read_member(document, "flags", result.flags);
  read_member(document, "shard", result.shard);
  read_member(document, "merged_from", result.merged_from);
  read_member(document, "environ", result.environment);
  if (result.environment.erase("tags") > 0)
    read_member(document.at("environ"), "tags", result.tags);
  const Json view = document.value("view", Json::object());
  read_member(view, "sort_by", result.view.sort_by);
  read_member(view, "rows", result.view.rows);
  read_member(view, "group_by", result.view.group_by);
  const Json& cases = member_or_null(document, "cases");
  result.cases.reserve(cases.size());
  for (const Json& entry : cases) result.cases.push_back(parse_case(entry));
  return result;
}

}  // namespace

std::string summary_document(const Result& result) {
  Json json{{"name", result.name},
            {"schema_version", kSchemaVersion},
            {"run_id", result.run_id},
            {"folder", result.folder},
            {"environ", environ_json(result)},
            {"metrics", values_json(result.metrics)},
            {"metric_info", info_json(result.metrics)},
            {"view",
             {{"sort_by", result.view.sort_by},
              {"rows", result.view.rows},
              {"group_by", text_or_null(result.view.group_by)}}},
            {"flags", result.flags}};
  if (result.shard) json["shard"] = *result.shard;
  if (!result.merged_from.empty()) json["merged_from"] = result.merged_from;
  json["cases"] = Json::array();
  for (const CaseResult& entry : result.cases) json["cases"].push_back(case_json(entry));
  return dump_document(json);
}

std::string process_document(const Result& run, const std::vector<Metric>& metrics) {
  return dump_document({{"name", run.name},
                        {"schema_version", kSchemaVersion},
                        {"environ", environ_json(run)},
                        {"metrics", values_json(metrics)}});
}

std::string profile_document(const Profile& profile) {
  Json json{{"schema_version", kSchemaVersion}};
  json.update(profile);
  return dump_document(json);
}

Result parse_summary(const Json& document, const std::string& source) {
  if (!document.contains("metrics") || !document.at("metrics").is_object()) {
    throw InputError(
        fmt::format("{}: not a result, as it has no \"metrics\"; a run's summary is "
                    "results/<suite>/metrics-<time>.json",
                    source));
  }
  try {
    require_known_schema(document, source);
    return parse_members(document);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged result: {}", source, describe_json_error(error)));
  }
}

void require_known_schema(const Json& document, const std::string& source) {
  const Json& version = member_or_null(document, "schema_version");
  if (version.is_null() || (version.is_number() && version.get<double>() <= kSchemaVersion)) return;
  throw InputError(
      fmt::format("{}: has schema version {}, and this userbench reads up to {}; upgrade it",
                  source, dump_line(version), kSchemaVersion));
}

}  // namespace userbench
