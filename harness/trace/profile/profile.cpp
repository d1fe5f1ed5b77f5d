#include "trace/profile/profile.hpp"

#include "base/json.hpp"
#include "base/saturating.hpp"
#include "base/text.hpp"
#include "os/machine/saved_peaks.hpp"

namespace userbench {
namespace {

/// Sums of whole nanoseconds, without the noise of adding them as doubles.
double whole_ns(double us) { return std::round(us * 1e3) / 1e3; }

Json row_json(const ProfileRow& row, const Profile& profile) {
  Json json{{"name", row.name},
            {"calls", row.calls},
            {"self_us", row.self_us},
            {"total_us", row.total_us}};
  if (row.shapes) json.update({{"shapes", *row.shapes}, {"dtypes", row.dtypes}});
  if (row.phase) json.update({{"module", row.module}, {"phase", to_string(*row.phase)}});
  if (row.stack) json["stack"] = row.stack->empty() ? Json() : Json(split(*row.stack, '\n'));
  if (row.thread) {
    const std::optional<std::int64_t> number = parse_integer(row.thread->id);
    json["thread"] = number ? Json(*number) : Json(row.thread->id);
    json["thread_name"] = row.thread->label;
  }
  if (profile.has_flops) json["flops"] = nullptr;
  if (row.work) {
    json["flops"] = std::llround(row.work->flops);
    json["gflops_per_s"] = row.work->gigaflops_per_second();
    if (row.work->input_bytes) json["input_bytes"] = std::llround(*row.work->input_bytes);
  }
  if (const std::optional<LimitShare> share = profile.share_of_limit(row)) {
    json["share_of_limit"] = share->fraction;
    json["limited_by"] = share->is_memory_bound ? "memory" : "compute";
  }
  if (profile.peak) json.update({{"self_bytes", row.self_bytes}, {"total_bytes", row.total_bytes}});
  return json;
}

ProfileRow parse_row(const Json& json) {
  ProfileRow row{.name = json.at("name"),
                 .calls = json.at("calls"),
                 .self_us = json.at("self_us"),
                 .total_us = json.at("total_us"),
                 .shapes = optional_member<std::string>(json, "shapes"),
                 .module = optional_member<std::string>(json, "module")};
  if (json.contains("module"))
    row.phase = parse_phase(optional_member<std::string>(json, "phase").value_or(""));
  if (json.contains("stack"))
    row.stack = json.at("stack").is_null() ? "" : join(json.at("stack"), "\n");
  if (const auto thread = optional_member<Scalar>(json, "thread"))
    row.thread = {to_text(*thread), json.value("thread_name", to_text(*thread))};
  if (const auto flops = optional_member<double>(json, "flops")) {
    const double rate = json.value("gflops_per_s", 0.0);
    row.work = {*flops, rate > 0 ? *flops / rate / 1e3 : row.total_us,
                optional_member<double>(json, "input_bytes")};
  }
  read_member(json, "dtypes", row.dtypes);
  read_member(json, "self_bytes", row.self_bytes);
  read_member(json, "total_bytes", row.total_bytes);
  return row;
}

}  // namespace

double ProfileRow::average_us() const {
  return total_us / static_cast<double>(std::max<std::int64_t>(calls, 1));
}

void ProfileRow::add(const ProfileRow& other) {
  add_to(calls, other.calls);
  self_us = whole_ns(self_us + other.self_us);
  total_us = whole_ns(total_us + other.total_us);
  add_to(self_bytes, other.self_bytes);
  add_to(total_bytes, other.total_bytes);
  dtypes.insert(other.dtypes.begin(), other.dtypes.end());
  if (!other.work) return;
  const CountedWork own = work.value_or(CountedWork{.input_bytes = 0});
  work = {own.flops + other.work->flops, own.us + other.work->us};
  if (own.input_bytes && other.work->input_bytes)
    work->input_bytes = *own.input_bytes + *other.work->input_bytes;
}

double Profile::self_total_us() const {
  double total = 0;
  for (const ProfileRow& row : rows) total += row.self_us;
  return whole_ns(total);
}

std::optional<double> Profile::overhead_us() const {
  if (!event_cost_ns) return std::nullopt;
  return static_cast<double>(events) * *event_cost_ns / 1e3;
}

std::optional<LimitShare> Profile::share_of_limit(const ProfileRow& row) const {
  if (!limits || !row.work || !row.work->input_bytes || row.work->us <= 0) return std::nullopt;
  const double of_compute = row.work->gigaflops_per_second() / limits->gigaflops;
  const double of_memory = *row.work->input_bytes / row.work->us / 1e3 / limits->gigabytes;
  // Inputs that came faster than memory allows were in a cache, so memory was not the limit.
  constexpr double kFastestFromMemory = 1.1;
  const bool is_memory_bound = of_memory > of_compute && of_memory < kFastestFromMemory;
  return LimitShare{is_memory_bound ? of_memory : of_compute, is_memory_bound};
}

std::string module_label(const Profile& profile, const std::optional<std::string>& path) {
  if (!path) return profile.unknown_module.empty() ? "(no module)" : profile.unknown_module;
  const NameId id = profile.modules.find(*path);
  return id == kNoId ? *path : profile.modules[id].label();
}

void to_json(Json& json, const Profile& profile) {
  json = {{"steps", profile.steps},
          {"clock", "wall"},
          {"self_total_us", profile.self_total_us()},
          {"events", profile.events},
          {"dropped_events", profile.dropped_events},
          {"event_cost_ns", profile.event_cost_ns},
          {"overhead_us", profile.overhead_us()}};
  if (const auto& peak = profile.peak)
    json["peak"] = {{"bytes", peak->bytes}, {"name", peak->name}, {"module", peak->module}};
  if (profile.limits) json["limits"] = *profile.limits;
  if (!profile.notes.empty()) json["notes"] = profile.notes;
  if (!profile.trace_error.empty()) json["trace_error"] = profile.trace_error;
  if (!profile.module_note.empty()) json["module_note"] = profile.module_note;
  if (!profile.unknown_module.empty()) json["unknown_module"] = profile.unknown_module;
  // Their paths are known to differ, and an ordered object would search itself for each.
  Json::object_t modules;
  for (const ModuleInfo& module : profile.modules) modules.emplace_back(module.path, module.type);
  if (!modules.empty()) json["modules"] = std::move(modules);
  Json& rows = json["rows"] = Json::array();
  for (const ProfileRow& row : profile.rows) rows.push_back(row_json(row, profile));
  for (const ProfileRow& row : profile.device_rows)
    json["device_rows"].push_back(row_json(row, {}));
}

void from_json(const Json& json, Profile& profile) {
  read_member(json, "steps", profile.steps);
  read_member(json, "events", profile.events);
  read_member(json, "dropped_events", profile.dropped_events);
  read_member(json, "event_cost_ns", profile.event_cost_ns);
  read_member(json, "limits", profile.limits);
  read_member(json, "notes", profile.notes);
  read_member(json, "trace_error", profile.trace_error);
  read_member(json, "module_note", profile.module_note);
  read_member(json, "unknown_module", profile.unknown_module);
  if (const auto peak = json.find("peak"); peak != json.end()) {
    profile.peak = {peak->at("bytes"), optional_member<std::string>(*peak, "name"),
                    optional_member<std::string>(*peak, "module")};
  }
  if (const auto modules = json.find("modules"); modules != json.end()) {
    for (const auto& [path, type] : modules->items())
      profile.modules.add(path, type.get<std::string>());
  }
  for (const Json& row : json.at("rows")) {
    profile.rows.push_back(parse_row(row));
    profile.has_flops = profile.has_flops || row.contains("flops");
    if (const auto& module = profile.rows.back().module) profile.modules.add(*module, "Module");
  }
  for (const Json& row : json.value("device_rows", Json::array()))
    profile.device_rows.push_back(parse_row(row));
}

}  // namespace userbench
