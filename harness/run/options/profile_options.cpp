#include "run/options/profile_options.hpp"

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/schedule.hpp"

namespace userbench {
namespace {

constexpr int kDeepestStack = 1000;

/// A run must end, so it has one cycle unless told otherwise.
std::vector<int> read_schedule(const std::vector<Value>& assignments) {
  const std::map<std::string, int Schedule::*> counts{{"wait", &Schedule::wait},
                                                      {"warmup", &Schedule::warmup},
                                                      {"active", &Schedule::active},
                                                      {"repeat", &Schedule::repeat},
                                                      {"skip_first", &Schedule::skip_first}};
  Schedule schedule{.repeat = 1};
  for (const Value& assignment : assignments) {
    const auto [name, count] = assignment.as_assignment();
    const std::string key = Value{name, assignment.origin}.as_choice(
        "key", {"wait", "warmup", "active", "repeat", "skip_first"});
    schedule.*counts.at(key) = Value{count, assignment.origin + ": " + key}.as_integer(
        key == "active" || key == "repeat" ? 1 : 0, kMostSteps);
  }
  const std::int64_t end =
      schedule.skip_first +
      (std::int64_t{schedule.repeat} * (schedule.wait + schedule.warmup + schedule.active));
  if (end > kMostSteps) assignments.front().fail("takes more than {} steps", kMostSteps);
  std::vector<int> steps;
  for (int step = 0; step < end; ++step)
    if (records(schedule, step)) steps.push_back(step);
  return steps;
}

int read_stack_depth(const Value* value) {
  if (value == nullptr) return 0;
  if (parse_integer(value->text)) return value->as_integer(0, kDeepestStack);
  return value->as_switch() ? kDefaultStackDepth : 0;
}

RecordOptions read_record_options(const Options& options) {
  const std::string group_by = lowercase(options.text("group_by").value_or(""));
  const std::string sort_by = lowercase(options.text("sort_by").value_or(""));
  const Value* source = options.find("profiler");
  RecordOptions record{
      .shapes = options.is_on("profile_shapes") || group_by == "shape",
      .memory = options.is_on("profile_memory") || sort_by.ends_with("memory_usage"),
      .flops = options.is_on("profile_flops") || sort_by == "flops",
      .stack_depth = read_stack_depth(options.find("profile_stack")),
      .by_module = group_by == "module",
      .kineto =
          source != nullptr && source->as_choice("profiler", {"native", "kineto"}) == "kineto",
      .trace = !options.is_on("no_trace")};
  if (group_by == "stack" && record.stack_depth == 0) record.stack_depth = kDefaultStackDepth;
  if (const auto cap = options.integer("max_events", 1, std::numeric_limits<int>::max()))
    record.max_events = *cap;
  return record;
}

}  // namespace

OptionSpecs profile_options() {
  return {
      {"profile", 0, kSwitch, kCase, "",
       "Profile three steps after the timed ones, or one that takes over a second and as long as "
       "they did",
       "Profiling"},
      {"profile_iters", 0, kList, kCase, "0,5-7",
       "Profile the steps that have these numbers, counting every step of the worker from 0",
       "Profiling", "profile"},
      {"profile_schedule", 0, kList, kCase, "K=V,...",
       "Profile the steps that this torch.profiler schedule selects, as in "
       "wait=1,warmup=1,active=3",
       "Profiling", "profile"},
      {"profile_shapes", 0, kSwitch, kCase, "",
       "Record the shapes and dtypes of each operator's inputs", "Profiling", "profile"},
      {"profile_memory", 0, kSwitch, kCase, "",
       "Record the memory that each operator allocates, and the peak memory", "Profiling",
       "profile"},
      {"profile_flops", 0, kSwitch, kCase, "",
       "Count each operator's floating-point operations (FLOPs), and how many it does a second",
       "Profiling", "profile"},
      {"profile_stack", 0, kSingle, kCase, "[DEPTH]",
       "Record where each operator is called from (default: 10 frames)", "Profiling", "profile",
       "true"},
      {"profiler", 0, kSingle, kCase, "NAME",
       "Record with userbench's own profiler (native), or with PyTorch's (kineto) as a cross-check "
       "(default: native)",
       "Profiling", "profile"},
      {"max_events", 0, kSingle, kCase, "N",
       "Hold up to this many profiler events in memory, and drop any later ones (default: 1000000)",
       "Profiling"},
      {"no_trace", 0, kSwitch, kCase, "",
       "Write the profile's tables but no trace file, so that memory use does not grow with the "
       "number of steps",
       "Profiling"},
      {"gzip", 0, kSwitch, kCase, "", "Compress the trace file with gzip", "Profiling"},
  };
}

Profiling read_profiling(const Options& options) {
  Profiling profiling{.steps = read_steps(options.all("profile_iters")),
                      .record = read_record_options(options),
                      .gzip = options.is_on("gzip")};
  if (const Value* schedule = options.find("profile_schedule")) {
    if (!profiling.steps.empty())
      schedule->fail("chooses the steps, as --profile-iters does; keep one");
    profiling.steps = read_schedule(options.all("profile_schedule"));
  }
  const RecordOptions& record = profiling.record;
  const bool implied = record.shapes || record.memory || record.flops || record.stack_depth > 0 ||
                       !profiling.steps.empty() || options.find("group_by") != nullptr ||
                       options.find("profiler") != nullptr;
  profiling.enabled = options.find("profile") != nullptr ? options.is_on("profile") : implied;
  return profiling;
}

FlagList profiling_flags(const Profiling& profiling) {
  if (!profiling.enabled) return {};
  const RecordOptions& record = profiling.record;
  FlagList flags{{"--profile"}};
  if (!profiling.steps.empty())
    flags.push_back({"--profile-iters", format_ranges(profiling.steps)});
  if (record.shapes) flags.push_back({"--profile-shapes"});
  if (record.memory) flags.push_back({"--profile-memory"});
  if (record.flops) flags.push_back({"--profile-flops"});
  if (record.stack_depth > 0)
    flags.push_back({"--profile-stack", fmt::to_string(record.stack_depth), true});
  if (record.by_module) flags.push_back({"--group-by", "module"});
  if (record.kineto) flags.push_back({"--profiler", "kineto"});
  if (record.max_events != RecordOptions{}.max_events)
    flags.push_back({"--max-events", fmt::to_string(record.max_events)});
  if (!record.trace) flags.push_back({"--no-trace"});
  if (profiling.gzip) flags.push_back({"--gzip"});
  return flags;
}

void require_recordable(const Profiling& profiling, const Engine& engine) {
  const RecordOptions& record = profiling.record;
  for (const auto& [key, flag, is_wanted] :
       {std::tuple{"shapes", "--profile-shapes", record.shapes},
        {"memory", "--profile-memory", record.memory},
        {"flops", "--profile-flops", record.flops},
        {"stack_depth", "--profile-stack", record.stack_depth > 0},
        {"by_module", "--group-by module", record.by_module},
        {"kineto", "--profiler kineto", record.kineto}}) {
    if (!profiling.enabled || !is_wanted || has_item(engine.abilities().records, key)) continue;
    throw InputError(
        "{}: {}", flag,
        engine.worker.empty()
            ? fmt::format("the {} engine cannot record that; drop it", to_string(engine.kind))
            : "this worker says that it cannot record that; drop it, or use another worker");
  }
}

OptionSpec unfold_option(const char* group) {
  return {
      "unfold",
      0,
      kSwitch,
      kRun,
      "",
      "Show each of a model's repeated blocks by itself, and not as one row such as h.*.attn x12",
      group};
}

Blocks read_blocks(const Options& options) {
  return options.is_on("unfold") ? Blocks::kUnfolded : Blocks::kRolledUp;
}

OptionSpecs view_options() {
  return {
      unfold_option("Profiling"),
      {"group_by", 0, kSingle, kRun, "KEY",
       "Group the rows of the profile table by one of these keys: " + join(grouping_names(), ", "),
       "Profiling", "profile"},
      {"sort_by", 0, kSingle, kRun, "KEY",
       "Sort the profile table by one of these keys: " + join(sort_keys(), ", "), "Profiling"},
      {"rows", 0, kSingle, kRun, "N",
       "Print this many rows of the profile table, or -1 for all (default: 15)", "Profiling"},
  };
}

TableView read_view(const Options& options, TableView view) {
  if (const Value* key = options.find("sort_by"))
    view.sort_by = key->as_choice("sort key", sort_keys());
  if (const Value* key = options.find("group_by"))
    view.group_by = key->as_choice("grouping", grouping_names());
  if (const Value* rows = options.find("rows")) view.rows = rows->as_integer(kAllRows);
  view.unfold = view.unfold || options.is_on("unfold");
  return view;
}

std::vector<int> read_steps(const std::vector<Value>& values) {
  if (values.empty()) return {};
  const std::string text = join(mapped(values, &Value::text), ",");
  std::optional<std::vector<int>> steps = parse_ranges(text, kMostSteps);
  if (!steps)
    values.front().fail("expected step indexes such as 0,5-7, up to {}, not '{}'", kMostSteps,
                        text);
  return std::move(*steps);
}

}  // namespace userbench
