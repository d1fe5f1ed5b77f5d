#include "os/input/value.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files/destinations.hpp"

namespace userbench {
namespace {

/// Recognises text such as "1,024", which nobody writes to mean 1 and 24.
bool has_thousands_comma(std::string_view text) {
  const std::vector<std::string> groups = split(text, ',');
  return groups.size() == 2 && text.find(",0") <= 3 && groups[0].front() != '0' &&
         groups[1].size() == 3 && parse_integer(groups[0] + groups[1]);
}

PathRedirect::Locate& redirect() {
  static PathRedirect::Locate current;
  return current;
}

}  // namespace

PathRedirect::PathRedirect(Locate locate) { redirect() = std::move(locate); }

PathRedirect::~PathRedirect() { redirect() = nullptr; }

fs::path Value::as_path() const { return redirect() ? redirect()(folder, text) : folder / text; }

void Value::fail(const std::string& problem) const {
  constexpr std::size_t kLongestEcho = 1000;
  std::string message = fmt::format("{}: {}", origin, problem);
  if (text.size() > kLongestEcho)
    boost::replace_all(message, text,
                       fmt::format("{}...", truncate_to_width(text, kLongestEcho / 10)));
  throw InputError(printable(message));
}

int Value::as_integer(int lowest, int highest) const {
  const std::optional<std::int64_t> number = parse_integer(trim(text));
  if (number && *number >= lowest && *number <= highest) return static_cast<int>(*number);
  if (number && *number > highest) fail("{} is too large; the limit is {}", text, highest);
  fail("expected a whole number from {} up, not '{}'", lowest, text);
}

double Value::as_number() const {
  const std::optional<double> number = parse_number(trim(text));
  if (!number) fail("expected a number such as 0.5, not '{}'", text);
  return *number;
}

double Value::as_seconds() const {
  constexpr double kYear = 365 * 24 * 3600;  // far from overflowing a clock
  const double seconds = parse_number(trim(text)).value_or(0);
  if (seconds <= 0 || seconds > kYear)
    fail("expected seconds above 0 and up to a year, such as 30 or 0.5, not '{}'", text);
  return seconds;
}

double Value::as_fraction() const {
  std::string_view amount = trim(text);
  const bool is_percent = amount.ends_with('%');
  if (is_percent) amount.remove_suffix(1);
  const std::optional<double> number = parse_number(trim(amount));
  if (!number || *number < 0) fail("expected a share such as 2% or 0.02, not '{}'", text);
  if (!is_percent && *number >= 1) fail("a bare {0} is ambiguous; write {0}%", amount);
  return is_percent ? *number / 100 : *number;
}

bool Value::as_switch() const {
  const std::string word = lowercase(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail("expected true or false, not '{}'", text);
}

fs::path Value::as_existing_file() const {
  std::error_code error;
  if (!fs::is_regular_file(as_path(), error)) fail("no file {}", as_path().string());
  note_input(as_path());
  return fs::absolute(as_path()).lexically_normal();
}

std::string Value::as_choice(const std::string& noun, const std::vector<std::string>& valid) const {
  for (const std::string& name : valid)
    if (lowercase(name) == lowercase(trim(text))) return name;
  fail("unknown {} '{}'; {}", noun, text, suggest(text, valid));
}

std::vector<Value> Value::as_list() const {
  if (std::error_code absent; text.find(',') < std::min(text.rfind('.'), text.rfind(':')) &&
                              text.rfind('.') != std::string::npos &&
                              fs::is_regular_file(folder / text.substr(0, text.rfind(':')), absent))
    return {*this};  // the comma is part of a file's name
  std::vector<Value> parts;
  for (std::string& part : split(text, ',')) parts.push_back({std::move(part), origin, folder});
  if (parts.empty()) fail("expected at least one value");
  if (has_thousands_comma(text))
    fail("a comma separates values; write '{}' without one for thousands", text);
  return parts;
}

std::pair<std::string, std::string> Value::as_assignment() const {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) fail("expected KEY=VALUE, not '{}'", text);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace userbench
