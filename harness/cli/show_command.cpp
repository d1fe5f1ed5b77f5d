#include <algorithm>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "present/comparison/text.hpp"
#include "present/explanation/text.hpp"
#include "present/result/text.hpp"
#include "results/documents.hpp"
#include "results/tree/reading.hpp"
#include "results/tree/result_file.hpp"
#include "run/options/profile_options.hpp"
#include "studies/bisect/bisection.hpp"
#include "studies/tune/text.hpp"
#include "studies/tune/tuning.hpp"

namespace userbench::cli {
namespace {

void warn_of_what_was_not_kept(const Result& result) {
  const TableView& view = result.view;
  const auto suits_view = [&](const ProfileRow& row) {
    return (view.group_by != "shape" || row.shapes) && (view.group_by != "stack" || row.stack) &&
           (view.group_by != "thread" || row.thread) && (view.sort_by != "flops" || row.work) &&
           (!view.sort_by.ends_with("memory_usage") || row.total_bytes != 0);
  };
  for (const CaseResult& entry : result.cases) {
    if (entry.profile && std::ranges::none_of(entry.profile->rows, suits_view))
      print_warning(
          entry.id +
          ": its profile lacks what this --group-by or --sort-by needs; give that flag to 'run'");
  }
}

}  // namespace

int show_command(const Words& words) {
  OptionSpecs options = view_options();
  options += {latest_option(), json_option()};
  const std::optional<Flags> flags = parse_command(
      {"show FILE [flags]",
       "Print a saved result again, as its command first printed it. FILE may be 'latest'.",
       options, 1, 1},
      words);
  if (!flags) return kExitOk;

  const std::string file = file_named(flags->operands.front(), results_root(flags->options));
  const Json document = read_document(file);
  if (is_comparison(document)) {
    emit(flags->options,
         render_comparison(parse_versioned<Comparison>(document, file, "comparison")),
         dump_document(document));
    return kExitOk;
  }
  if (is_tuning(document)) {
    emit(flags->options, render_tuning(parse_versioned<Tuning>(document, file, "tuning")),
         dump_document(document));
    return kExitOk;
  }
  if (document.contains("findings")) {
    emit(flags->options,
         render_explanation(parse_versioned<Explanation>(document, file, "explanation")),
         dump_document(document));
    return kExitOk;
  }
  if (document.contains("culprits")) {
    emit(flags->options, render_bisection(parse_versioned<Bisection>(document, file, "bisection")),
         dump_document(document));
    return kExitOk;
  }
  Result result = parse_result(document, file);
  result.view = read_view(flags->options, result.view);
  emit(flags->options, render_result(result), dump_document(document));
  warn_of_what_was_not_kept(result);
  print_warnings(result);
  return kExitOk;
}

}  // namespace userbench::cli
