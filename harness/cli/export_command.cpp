
#include <algorithm>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "os/console.hpp"
#include "os/files/destinations.hpp"
#include "os/process/secrets.hpp"
#include "present/export/formats.hpp"
#include "results/documents.hpp"
#include "results/tree/reading.hpp"
#include "results/tree/result_file.hpp"
#include "results/tree/run_store.hpp"

namespace userbench::cli {
namespace {

Result result_to_export(const Json& document, const fs::path& file, const ExportFormat& format) {
  if (is_comparison(document))
    throw InputError("{} is a comparison, which exports as markdown or junit", file.string());
  Result result = parse_result(document, file);
  for (const CaseResult& entry : result.cases) {
    if (!format.shows_failures && entry.status != Status::kOk &&
        entry.status != Status::kUnsupported)
      print_warning("{}: {}, which {} cannot show", entry.id, to_string(entry.status), format.name);
  }
  return result;
}

std::string export_file(const fs::path& file, const ExportFormat& format) {
  const Json document = read_document(file);
  if (is_comparison(document) && format.of_comparison != nullptr)
    return format.of_comparison(parse_versioned<Comparison>(document, file, "comparison"));
  return format.of_result(result_to_export(document, file, format));
}

void export_folder(const fs::path& file, const ExportFormat& format, const fs::path& folder) {
  if (means_stdout(folder))
    throw InputError("{} is a folder of files; name one with -o", format.name);
  const ExportedFiles files =
      format.files_of_result(result_to_export(read_document(file), file, format));
  for (const auto& [name, text] : files) write_report(folder / name, "-o", with_tilde(text));
}

}  // namespace

int export_command(const Words& words) {
  std::vector<std::string> names;
  for (const ExportFormat& format : export_formats()) names.emplace_back(format.name);
  const std::optional<Flags> flags = parse_command(
      {"export FILE --format F [flags]",
       "Write a result, or 'latest', in another tool's format.",
       {{.key = "format",
         .value_name = "F",
         .help = "Write the result in one of these formats: " + join(names, ", ")},
        {.key = "output",
         .letter = 'o',
         .value_name = "FILE",
         .help =
             "Write to this file, or to this folder for the torchbench format (default: stdout)"},
        latest_option()},
       1,
       1},
      words);
  if (!flags) return kExitOk;

  const Options& options = flags->options;
  const Value* name = options.find("format");
  if (name == nullptr) throw InputError("give --format; choose from " + join(names, ", "));
  const ExportFormat& format =
      *std::ranges::find(export_formats(), name->as_choice("format", names), &ExportFormat::name);
  const fs::path file = file_named(flags->operands.front(), results_root(options));
  note_input(file);
  if (format.files_of_result != nullptr) {
    export_folder(file, format, options.text("output").value_or("-"));
    return kExitOk;
  }

  const std::string text = with_tilde(export_file(file, format));
  const fs::path output = options.text("output").value_or("-");
  if (means_stdout(output)) {
    print_result(text);
  } else {
    write_report(output, "-o", text);
  }
  return kExitOk;
}

}  // namespace userbench::cli
