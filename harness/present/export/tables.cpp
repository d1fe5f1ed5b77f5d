// The formats that people read.

#include <fmt/format.h>

#include "base/escaping.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "present/export/formats.hpp"
#include "present/race/text.hpp"

namespace userbench {
namespace {

std::string cell(std::string_view text) { return csv_text(printable(trim(text))); }

std::string one_line(const std::string& text) { return join(split(text, '\n'), " "); }

}  // namespace

std::string to_csv(const Result& result) {
  std::string text = "case,status,metric,value,unit,better,machine,commit,timestamp,error\r\n";
  for (const CaseResult& entry : result.cases) {
    const auto fact = [&](const char* key) {
      return cell(field<std::string>(result.environment_of(entry), key).value_or(""));
    };
    const std::vector<Figure> figures = figures_of(entry);
    const bool lacks_values = entry.status == Status::kOk && figures.empty();
    const auto add_row = [&](const std::string& figure) {
      text +=
          fmt::format("{},{},{},{},{},{},{}\r\n", cell(entry.id),
                      lacks_values ? "missing" : to_string(entry.status), figure, fact("machine"),
                      fact("commit"), fact("timestamp"), cell(one_line(entry.error)));
    };
    for (const Figure& figure : figures) {
      add_row(fmt::format("{},{},{},{}", cell(figure.metric->key), figure.value,
                          cell(figure.info().unit), to_string(figure.info().better)));
    }
    if (figures.empty()) add_row(",,,");
  }
  return text;
}

std::string to_markdown(const Result& result) {
  std::string text = fmt::format("### userbench: {}\n\n", markdown_code(result.name));
  for (const auto& [label, key] : {std::pair{"Time", "timestamp"},
                                   {"Machine", "machine"},
                                   {"Commit", "commit"},
                                   {"PyTorch", "pytorch_version"}}) {
    if (const auto value = field<std::string>(result.environment, key))
      text += fmt::format("- {}: {}\n", label, markdown_code(*value));
  }
  if (result.race) return text + '\n' + render_race_markdown(*result.race, result.view);
  std::string rows;
  std::string failures;
  for (const CaseResult& entry : result.cases) {
    for (const Figure& figure : figures_of(entry)) {
      rows += markdown_row({markdown_code(figure.metric->key),
                            markdown_figure(format_quantity(figure.value, figure.info().unit)),
                            std::string(to_string(figure.info().better))});
    }
    if (entry.status == Status::kOk) continue;
    failures += markdown_row({markdown_code(entry.id), std::string(to_string(entry.status)),
                              markdown_code(one_line(entry.error))});
  }
  if (!failures.empty()) text += '\n' + markdown_heading({"Case", "Status", "Why"}) + failures;
  return rows.empty() ? text : text + '\n' + markdown_heading({"Metric", "Value", "Better"}) + rows;
}

}  // namespace userbench
