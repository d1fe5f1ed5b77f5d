
#include <algorithm>
#include <array>
#include <limits>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "results/documents.hpp"
#include "run/options/profile_options.hpp"
#include "trace/chrome/merge.hpp"
#include "trace/chrome/reader.hpp"
#include "trace/events/attribution.hpp"
#include "trace/events/launches.hpp"
#include "trace/profile/csv.hpp"
#include "trace/profile/diff.hpp"
#include "trace/profile/flame.hpp"
#include "trace/profile/key_averages.hpp"

namespace userbench::cli {
namespace {

OptionSpec steps_option() {
  return {.key = "steps",
          .kind = kList,
          .value_name = "3,5-7",
          .help = "Read only the steps that have these ProfilerStep numbers"};
}

OptionSpec switch_option(const std::string& key, const std::string& help) {
  return {.key = key, .kind = kSwitch, .help = help};
}

OptionSpec output_option(const std::string& help) {
  return {.key = "output", .letter = 'o', .value_name = "FILE", .help = help};
}

void check_outputs(const Flags& flags) {
  for (const char* key : {"output", "json", "csv"}) {
    const Value* output = flags.options.find(key);
    if (output != nullptr && !means_stdout(output->text))
      require_report_destination(output->text, output->origin);
  }
}

fs::path trace_named(const std::string& file) { return file == "-" ? "/dev/stdin" : file; }

/// Only a plain table lists all that is in the file, as torch.profiler's does.
ReadTrace load_trace(const std::string& file, const Options& options,
                     const ReadOptions& wanted = {}, bool lists_all = false) {
  ReadTrace trace = read_chrome_trace(trace_named(file), wanted);
  Timeline& timeline = trace.timeline;
  for (const std::string& warning : trace.warnings) print_warning(warning);
  if (timeline.dropped_events > 0)
    print_warning("{} lacks {} events that were dropped as it was recorded", file,
                  timeline.dropped_events);
  if (timeline.events.empty()) print_warning(file + " has no spans");
  attribute(timeline, wanted.stacks ? kDefaultStackDepth : 0);
  if (!lists_all) leave_out_earlier_work(timeline);
  if (const Value* steps = options.find("steps")) {
    const std::vector<int> present = steps_of(timeline);
    const std::vector<int> chosen = read_steps(options.all("steps"));
    if (std::ranges::find_first_of(chosen, present) == chosen.end()) {
      steps->fail(present.empty()
                      ? file + " has no ProfilerStep spans"
                      : fmt::format("{} has only the steps {}", file, format_ranges(present)));
    }
    keep_steps(timeline, chosen);
  }
  return trace;
}

Profile load_profile(const std::string& file, const Options& options, const TableView& view,
                     bool lists_all = false) {
  const Grouping grouping{.shapes = view.group_by == "shape",
                          .modules = view.group_by == "module",
                          .stacks = view.group_by == "stack",
                          .threads = view.group_by == "thread"};
  const bool flops = options.is_on("flops") || view.sort_by == "flops";
  const ReadTrace trace = load_trace(
      file, options, {.inputs = grouping.shapes || flops, .stacks = grouping.stacks}, lists_all);
  const Timeline& timeline = trace.timeline;
  if (grouping.shapes && timeline.inputs.size() == 0)
    print_warning(
        file +
        " has no shapes; record them with --profile-shapes, or record_shapes=True in Python");
  if (grouping.stacks && timeline.stacks.size() == 0)
    print_warning(file +
                  " has no stacks; record them with --profile-stack, or with_stack=True in Python");
  Profile profile = key_averages(timeline, {grouping, flops, !timeline.allocations.empty()});
  if (profile.peak && !trace.is_ours)
    profile.notes.emplace_back(
        "The peak leaves out tensors from before the trace, such as weights.");
  if (grouping.modules && timeline.modules.size() == 0)
    profile.module_note = "This trace has no modules; in Python, with_stack=True records them.";
  return profile;
}

int table_command(const Words& words) {
  OptionSpecs specs = view_options();
  specs +=
      {steps_option(),
       switch_option(
           "flops",
           "Count each operator's floating-point operations (FLOPs) from the shapes in the trace"),
       json_option(),
       {.key = "csv",
        .value_name = "[FILE]",
        .help = "Write every row as CSV to FILE, or to stdout if no file is given",
        .bare_value = "-"}};
  const auto flags = parse_command(
      {"trace table FILE [flags]",
       "Print each operator's time, like torch.profiler's key_averages()", specs, 1, 1},
      words);
  if (!flags) return kExitOk;
  const Options& options = flags->options;
  const std::string csv = options.text("csv").value_or("");
  if (means_stdout(csv) && means_stdout(options.text("json").value_or("")))
    throw InputError("--json and --csv cannot share stdout; give one of them a file");
  check_outputs(*flags);
  const TableView view = read_view(options);
  const bool lists_all =
      (view.group_by.empty() || view.group_by == "op") && options.find("steps") == nullptr;
  const Profile profile =
      arranged(load_profile(flags->operands.front(), options, view, lists_all), view);
  if (!csv.empty() && !means_stdout(csv)) write_file(csv, profile_csv(profile));
  emit(options,
       means_stdout(csv) ? profile_csv(profile) : render_profile(profile, view, terminal_width()),
       options.find("json") == nullptr ? "" : versioned_document(profile));
  return kExitOk;
}

int diff_command(const Words& words) {
  const OptionSpecs specs{{.key = "group_by",
                           .value_name = "KEY",
                           .help = "Group the rows by op, shape or module (default: op)"},
                          view_options().back(),
                          steps_option(),
                          json_option()};
  const auto flags =
      parse_command({"trace diff A B [flags]",
                     "Show how the time of a step changed from trace A to trace B.", specs, 2, 2},
                    words);
  if (!flags) return kExitOk;
  const Options& options = flags->options;
  if (const Value* key = options.find("group_by"))
    std::ignore = key->as_choice("grouping", {"op", "shape", "module"});
  check_outputs(*flags);
  const TableView view = read_view(options);
  const Profile before = load_profile(flags->operands[0], options, view);
  const ProfileDiff diff(before, load_profile(flags->operands[1], options, view));
  emit(options, diff.render(view, terminal_width()), dump_document(diff.json()));
  return kExitOk;
}

int flame_command(const Words& words) {
  const OptionSpecs specs{output_option("Write to this file: a flame graph if its name ends in "
                                        ".html, or else folded stacks (default: stdout)"),
                          steps_option()};
  const auto flags =
      parse_command({"trace flame FILE [flags]",
                     "Turn a trace into a flame graph page or folded stacks", specs, 1, 1},
                    words);
  if (!flags) return kExitOk;
  check_outputs(*flags);
  const std::string& file = flags->operands.front();
  const FlameFrame root = flame_graph(load_trace(file, flags->options).timeline);
  const fs::path output = flags->options.text("output").value_or("-");
  if (means_stdout(output)) {
    print_result(folded_stacks(root));
  } else {
    write_file(output, lowercase(output.extension().string()).starts_with(".htm")
                           ? flame_page(root, file)
                           : folded_stacks(root));
  }
  return kExitOk;
}

int merge_traces_command(const Words& words) {
  const OptionSpecs specs{
      output_option("Write the merged trace to this file, compressed if its name ends in .gz"),
      switch_option("from_zero", "Start every trace at time 0, whatever its clock says")};
  const auto flags = parse_command({"trace merge FILE... -o FILE [flags]",
                                    "Put the traces of several processes or ranks on one timeline",
                                    specs, 1, std::numeric_limits<std::size_t>::max()},
                                   words);
  if (!flags) return kExitOk;
  const std::string output = flags->options.text("output").value_or("-");
  if (means_stdout(output) || is_stream(output))
    throw InputError("name a file for the merged trace with -o");
  check_outputs(*flags);
  for (const std::string& warning : merge_traces(mapped(flags->operands, trace_named), output,
                                                 flags->options.is_on("from_zero")))
    print_warning(warning);
  return kExitOk;
}

constexpr auto kTools = std::to_array<CommandEntry>({
    {"table", "Print each operator's time, like torch.profiler's key_averages()", table_command},
    {"diff", "Show what changed from one trace to another", diff_command},
    {"flame", "Turn a trace into a flame graph page or folded stacks", flame_command},
    {"merge", "Put the traces of several processes or ranks on one timeline", merge_traces_command},
});

}  // namespace

int trace_command(const Words& words) {
  return dispatch({"tool", kTools,
                   "Analyse any Chrome trace, plain or gzip.\n\n"
                   "Usage: userbench trace TOOL FILE [flags]\n\nTools:\n"},
                  words);
}

}  // namespace userbench::cli
