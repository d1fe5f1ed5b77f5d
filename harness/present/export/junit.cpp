#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/escaping.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "present/comparison/wording.hpp"
#include "present/export/formats.hpp"

namespace userbench {
namespace {

struct TestCase {
  std::string name;
  /// "failure", "error" or "skipped"; empty for a pass.
  std::string outcome;
  std::string message;
  std::optional<double> seconds;
  std::vector<std::pair<std::string, std::string>> properties;
  std::string output;
};

/// Escapes text for an attribute or for content. XML has no way to write most control characters,
/// nor U+FFFE and U+FFFF.
std::string escaped(std::string text) {
  boost::replace_all(text, "\uFFFE", "?");
  boost::replace_all(text, "\uFFFF", "?");
  return printable(boost::replace_all_copy(html_text(text), "\n", "&#10;"));
}

std::string case_element(const std::string& suite, const TestCase& test) {
  std::string xml = fmt::format(
      R"(    <testcase classname="{}" name="{}"{}>)", escaped(suite), escaped(test.name),
      test.seconds ? fmt::format(R"( time="{:.6f}")", *test.seconds) : "");
  if (!test.outcome.empty())
    xml +=
        fmt::format("\n      <{0} message=\"{1}\">{1}</{0}>", test.outcome, escaped(test.message));
  if (!test.output.empty())
    xml += fmt::format("\n      <system-out>{}</system-out>", escaped(test.output));
  return xml + "\n    </testcase>\n";
}

/// The schema that Jenkins checks against allows properties in a suite, but not in a case.
std::string properties_element(const std::vector<TestCase>& tests) {
  std::string xml;
  for (const TestCase& test : tests) {
    for (const auto& [name, value] : test.properties)
      xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", escaped(name),
                         escaped(value));
  }
  return xml.empty() ? "" : fmt::format("    <properties>\n{}    </properties>\n", xml);
}

std::string document_of(const std::string& suite, const std::vector<TestCase>& tests) {
  const auto count = [&](const char* outcome) {
    return std::ranges::count(tests, outcome, &TestCase::outcome);
  };
  std::string xml =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}">
)",
                  escaped(suite), tests.size(), count("failure"), count("error"), count("skipped"));
  xml += properties_element(tests);
  for (const TestCase& test : tests) xml += case_element(suite, test);
  return xml + "  </testsuite>\n</testsuites>\n";
}

std::string outcome_of(Status status) {
  if (status == Status::kOk) return "";
  if (status == Status::kUnsupported) return "skipped";
  return status == Status::kFailed || status == Status::kTimeout ? "failure" : "error";
}

std::string outcome_of(const ComparisonRow& row) {
  if (row.verdict < Verdict::kInconclusive) return "";
  if (row.verdict == Verdict::kInconclusive || row.report_only) return "skipped";
  return row.verdict == Verdict::kRegressed ? "failure" : "error";
}

}  // namespace

std::string to_junit(const Result& result) {
  std::vector<TestCase> tests;
  for (const CaseResult& entry : result.cases) {
    TestCase test{entry.id, outcome_of(entry.status),
                  fmt::format("{}{}{}", to_string(entry.status), entry.error.empty() ? "" : ": ",
                              entry.error)};
    for (const Figure& figure : figures_of(entry)) {
      const std::optional<double> ns = figure.nanoseconds();
      if (figure.info().quantity == quantity::kLatency && ns) test.seconds = *ns / 1e9;
      test.properties.emplace_back(figure.metric->key, fmt::to_string(figure.value));
      test.output += fmt::format("{}: {}\n", figure.metric->key,
                                 format_quantity(figure.value, figure.info().unit));
    }
    tests.push_back(std::move(test));
  }
  return document_of(result.name, tests);
}

std::string comparison_to_junit(const Comparison& comparison) {
  std::vector<TestCase> tests;
  for (const ComparisonRow& row : comparison.rows) {
    if (row.derived) continue;
    const std::vector<std::string> cells = row_cells(row);
    const std::string message(
        trim(fmt::format("{}: {} -> {} {} {}", cells[5], cells[1], cells[2], cells[3], row.note)));
    tests.push_back(
        {.name = row.metric, .outcome = outcome_of(row), .message = message, .output = message});
  }
  return document_of("comparison", tests);
}

}  // namespace userbench
