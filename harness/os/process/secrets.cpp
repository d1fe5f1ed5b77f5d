#include "os/process/secrets.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/machine/machine.hpp"

namespace userbench {
namespace {

bool is_path(const std::string& value) {
  // A key in base64 may start with a slash too.
  std::error_code absent;
  return value.starts_with('/') && fs::is_directory(value.substr(0, value.find('/', 1)), absent);
}

/// A long value may be a token under any name. Short words and paths stay, to keep logs readable.
bool may_be_secret(const std::string& name, const std::string& value) {
  constexpr std::size_t kShortest = 12;
  constexpr std::size_t kShortestIfNamed = 6;
  if (is_saved_variable(name)) return false;
  return names_a_secret(name) ? value.size() >= kShortestIfNamed
                              : value.size() >= kShortest && !is_path(value);
}

/// Returns a value as Python or JSON writes it between two of those quotes.
std::string escaped_for(char quote, const std::string& value) {
  constexpr std::string_view kControls = "\n\r\t";
  std::string text;
  for (const char letter : value) {
    const std::size_t control = kControls.find(letter);
    const bool is_control = control != std::string_view::npos;
    if (is_control || letter == quote || letter == '\\') text += '\\';
    text += is_control ? std::string_view("nrt").at(control) : letter;
  }
  return text;
}

/// Returns the other forms in which a value may be printed: between quotes, a line at a time, and
/// the password of a URL alone, also when that is decoded.
std::vector<std::string> forms_of(const std::string& value) {
  constexpr std::size_t kShortestLine = 8;
  constexpr std::size_t kShortestPassword = 6;
  std::vector<std::string> parts = split(value, '\n');
  parts += {escaped_for('"', value), escaped_for('\'', value)};
  std::erase_if(parts, [&](const std::string& part) {
    return part == value || part.size() < kShortestLine || is_path(part);
  });
  const std::size_t host = value.find('@', value.find("://"));
  if (host == std::string::npos) return parts;
  const std::size_t start = value.find_last_of(":/", host) + 1;
  if (host - start < kShortestPassword) return parts;
  std::string password = parts.emplace_back(value.substr(start, host - start));
  for (std::size_t at = 0; at + 2 < password.size(); ++at) {
    unsigned char code = 0;
    if (password[at] == '%' &&
        std::from_chars(&password[at + 1], &password[at + 3], code, 16).ec == std::errc{})
      password.replace(at, 3, 1, static_cast<char>(code));
  }
  parts.push_back(password);
  return parts;
}

std::string home_folder() {
  const char* home = std::getenv("HOME");
  const std::string folder = (fs::path(home == nullptr ? "" : home) / "").parent_path();
  return folder.size() > 1 && folder.starts_with('/') ? folder : "";
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.' || letter == '_' ||
         letter == '-';
}

}  // namespace

bool names_a_secret(std::string_view name) {
  constexpr std::array kWords{"token", "secret", "passw", "credential", "key", "auth", "licens"};
  const std::string lower = lowercase(name.substr(0, name.find('=')));
  return std::ranges::any_of(
      kWords, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

std::string with_tilde(std::string text) {
  const std::string home = home_folder();
  std::size_t at = home.empty() ? std::string::npos : text.find(home);
  if (at == std::string::npos) return text;
  std::string result;
  std::size_t taken = 0;
  for (; at != std::string::npos; at = text.find(home, at + home.size())) {
    // In JSON, a path may follow an escaped line break.
    const bool starts_path =
        at == 0 || !is_in_name(text[at - 1]) || (at > 1 && text[at - 2] == '\\');
    if (!starts_path || is_in_name(text[at + home.size()])) continue;
    result.append(text, taken, at - taken).push_back('~');
    taken = at + home.size();
  }
  return result.append(text, taken);
}

std::string without_tilde(std::string text) {
  const auto is_among = [](char letter, std::string_view letters) {
    return letter == '\0' || letters.find(letter) != std::string_view::npos;
  };
  for (std::size_t at = text.find('~'); at != std::string::npos; at = text.find('~', at + 1)) {
    const std::string home = home_folder();
    if (!home.empty() && (at == 0 || is_among(text[at - 1], "=:,")) &&
        is_among(text[at + 1], "/:,"))
      text.replace(at, 1, home);
  }
  return text;
}

Secrets::Secrets(const Variables& given) {
  for (const Variables& variables : {environment_variables(), given}) {
    for (const auto& [name, value] : variables) {
      if (!may_be_secret(name, value)) continue;
      variables_.emplace_back(name, value);
      for (const std::string& part : forms_of(value)) variables_.emplace_back(name, part);
    }
  }
  std::ranges::stable_sort(variables_, std::greater{},
                           [](const auto& variable) { return variable.second.size(); });
}

std::string Secrets::hide(std::string text) const { return take_hidden(text, text.size()); }

std::string Secrets::take_hidden(std::string& pending) const {
  return take_hidden(pending, pending.size() - begun_at_end(pending));
}

std::string Secrets::take_hidden(std::string& pending, std::size_t until) const {
  auto next = mapped(variables_, [&](const auto& secret) { return pending.find(secret.second); });
  std::string hidden;
  std::size_t taken = 0;
  for (auto first = std::ranges::min_element(next); first != next.end() && *first < until;
       first = std::ranges::min_element(next)) {
    const auto& [name, value] = variables_[static_cast<std::size_t>(first - next.begin())];
    if (*first >= taken) {
      hidden.append(pending, taken, *first - taken).append('$' + name);
      taken = *first + value.size();
    }
    *first = pending.find(value, taken);
  }
  until = std::max(until, taken);
  hidden.append(pending, taken, until - taken);
  pending.erase(0, until);
  return hidden;
}

std::size_t Secrets::begun_at_end(std::string_view text) const {
  std::size_t longest = 0;
  for (const auto& [name, value] : variables_) {
    for (std::size_t size = std::min(text.size(), value.size() - 1); size > longest; --size)
      if (value.starts_with(text.substr(text.size() - size))) longest = size;
  }
  return longest;
}

bool is_flag_for_secret(std::string_view name) {
  const std::string lower = lowercase(name);
  return std::ranges::any_of(std::array{"token", "secret", "password", "key"},
                             [&](const char* end) { return lower.ends_with(end); });
}

std::string line_without_secrets(const std::string& line) {
  std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>{});
  // A shorter value is more likely a count, as that of --max-new-tokens is.
  constexpr std::size_t kShortest = 12;
  const Secrets secrets;
  bool follows_name = false;
  for (std::string& word : words) {
    const std::size_t equals = word.find('=');
    const bool is_named = is_flag_for_secret(word.substr(0, equals));
    const std::size_t own_value =
        is_named && equals != std::string::npos ? equals + 1 : word.size();
    const std::size_t start = follows_name ? 0 : own_value;
    follows_name = is_named && equals == std::string::npos && word.starts_with('-');
    if (word.size() - start >= kShortest && !word.substr(start).starts_with('-'))
      word = word.substr(0, start) + kWithheldEnd;
    if (const std::string hidden = secrets.hide(word); hidden != word) word = hidden + kWithheldEnd;
  }
  return shell_line(words);
}

}  // namespace userbench
