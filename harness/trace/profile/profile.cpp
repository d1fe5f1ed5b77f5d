#include "trace/profile/profile.hpp"

#include <ranges>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/saturating.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// Rounds a sum of whole nanoseconds, to remove the noise of adding them as doubles.
double whole_ns(double us) { return std::round(us * 1e3) / 1e3; }

/// The keys that every row has. The others depend on what the profile keeps apart.
void row_members(auto& row, auto&& member) {
  member.required("name", row.name);
  member.required("calls", row.calls);
  member.required("self_us", row.self_us);
  member.required("total_us", row.total_us);
}

/// The keys of a profile, apart from its modules and rows.
void profile_members(auto& profile, auto&& member) {
  member("steps", profile.steps);
  member.derived("clock", "wall");
  member.derived("self_total_us", profile.self_total_us());
  member("events", profile.events);
  member("dropped_events", profile.dropped_events);
  member("event_cost_ns", profile.event_cost_ns);
  member.derived("overhead_us", profile.overhead_us());
  member.if_set("peak", profile.peak);
  member.if_set("memory", profile.memory);
  member.if_set("allocated_bytes", profile.allocated_bytes);
  // Eval has one phase, which says nothing.
  if (profile.phases_us.size() != 1) member.if_set("phases_us", profile.phases_us);
  member.if_set("outside_us", profile.outside_us);
  member.if_set("has_plain_times", profile.has_plain_times);
  member.if_set("open_fixes", profile.open_fixes);
  member.if_set("unused_nodes", profile.unused_nodes);
  member.if_set("device_steps", profile.device_steps);
  member.if_set("limits", profile.limits);
  member.if_set("notes", profile.notes);
  member.if_set("trace_error", profile.trace_error);
  member.if_set("module_note", profile.module_note);
  member.if_set("unknown_module", profile.unknown_module);
}

void fused_members(auto& kernel, auto& us, auto&& member) {
  member.required("name", kernel.name);
  member.required("module", kernel.module);
  member.required("covers", kernel.covers);
  member.required("total_us", us);
}

Json row_json(const ProfileRow& row, const Profile& profile) {
  Json json;
  row_members(row, JsonWriter{json});
  if (row.launcher) json["operator"] = *row.launcher;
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

/// Another program may have put the keys in any order, and a parent must be added first.
void add_with_parents(Modules& modules, const Json& types, std::string_view path) {
  std::vector<std::string> unknown;
  for (std::optional at = path; at && modules.find(*at) == kNoId; at = parent_path(*at))
    if (types.contains(std::string(*at))) unknown.emplace_back(*at);
  for (const std::string& own : unknown | std::views::reverse)
    modules.add(own, types.at(own).get<std::string>());
}

ProfileRow parse_row(const Json& json) {
  ProfileRow row;
  const JsonReader member{json};
  row_members(row, member);
  constexpr double kLongestUs = 1e18;  // far past any clock, and far from overflowing a sum
  if (std::max(std::abs(row.self_us), std::abs(row.total_us)) > kLongestUs)
    throw std::out_of_range(printable(row.name) + " has a time that no clock could give");
  member("operator", row.launcher);
  member("shapes", row.shapes);
  member("module", row.module);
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
  member("dtypes", row.dtypes);
  member("slowest_us", row.slowest_us);
  member("self_bytes", row.self_bytes);
  member("total_bytes", row.total_bytes);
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
  slowest_us = whole_ns(slowest_us + other.slowest_us);
  add_to(self_bytes, other.self_bytes);
  add_to(total_bytes, other.total_bytes);
  dtypes.insert(other.dtypes.begin(), other.dtypes.end());
  if (!other.work) return;
  const CountedWork own = work.value_or(CountedWork{.input_bytes = 0});
  work = {own.flops + other.work->flops, own.us + other.work->us};
  if (own.input_bytes && other.work->input_bytes)
    work->input_bytes = *own.input_bytes + *other.work->input_bytes;
}

std::optional<std::size_t> Profile::stalled_step() const {
  constexpr std::size_t kFewestSteps = 3;
  constexpr double kClearlyLonger = 1.2;
  const auto slowest = std::ranges::max_element(steps_us);
  if (steps_us.size() < kFewestSteps || has_device() ||
      *slowest <= kClearlyLonger * median(steps_us))
    return std::nullopt;
  return static_cast<std::size_t>(slowest - steps_us.begin());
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

std::vector<OutsideFunction> outside_functions(const Profile& profile) {
  constexpr double kSmallestShare = 0.1;
  double all_us = 0;
  for (const auto& [frame, us] : profile.outside_us) all_us += us;
  std::map<std::string, OutsideFunction> by_function;
  for (const auto& [frame, us] : profile.outside_us) {
    // A frame reads "train.py(12): main".
    const std::size_t name = std::min(frame.rfind("): "), frame.size());
    OutsideFunction& own =
        by_function[frame.substr(0, frame.rfind('(', name)) + frame.substr(name)];
    if (own.frame.empty() || us > profile.outside_us.at(own.frame)) own.frame = frame;
    own.share += us / all_us;
  }
  std::vector<OutsideFunction> functions;
  for (const auto& [function, own] : by_function)
    if (own.share >= kSmallestShare) functions.push_back(own);
  std::ranges::stable_sort(functions, std::greater{}, &OutsideFunction::share);
  return functions;
}

std::string module_label(const Profile& profile, const std::optional<std::string>& path) {
  if (!path) return profile.unknown_module.empty() ? "(no module)" : profile.unknown_module;
  const NameId id = profile.modules.find(*path);
  return id == kNoId ? *path : profile.modules[id].label();
}

void to_json(Json& json, const Profile& profile) {
  profile_members(profile, JsonWriter{json});
  for (const ModuleInfo& module : profile.modules) json["modules"][module.path] = module.type;
  for (const auto& [kernel, us] : profile.fused) {
    const double rounded = whole_ns(us);
    fused_members(kernel, rounded, JsonWriter{json["fused"].emplace_back(Json::object())});
  }
  const bool has_stall = profile.stalled_step().has_value();
  if (has_stall) json["steps_us"] = profile.steps_us;
  Json& rows = json["rows"] = Json::array();
  for (const ProfileRow& row : profile.rows) {
    rows.push_back(row_json(row, profile));
    if (has_stall) rows.back()["slowest_us"] = row.slowest_us;
  }
  const Profile of_device{.has_flops = profile.has_flops, .limits = profile.limits};
  for (const ProfileRow& row : profile.device_rows)
    json["device_rows"].push_back(row_json(row, of_device));
}

void from_json(const Json& json, Profile& profile) {
  profile_members(profile, JsonReader{json});
  JsonReader{json}("steps_us", profile.steps_us);
  if (const auto modules = json.find("modules"); modules != json.end()) {
    for (const auto& [path, type] : modules->items())
      add_with_parents(profile.modules, *modules, path);
  }
  for (const Json& row : json.at("rows")) {
    profile.rows.push_back(parse_row(row));
    profile.has_flops = profile.has_flops || row.contains("flops");
    if (const auto& module = profile.rows.back().module) profile.modules.add(*module, "Module");
  }
  for (const Json& saved : json.value("fused", Json::array())) {
    FusedKernel kernel;
    double us = 0;
    fused_members(kernel, us, JsonReader{saved});
    profile.fused[kernel] = us;
  }
  for (const Json& row : json.value("device_rows", Json::array()))
    profile.device_rows.push_back(parse_row(row));
}

}  // namespace userbench
