#include "os/process/secrets.hpp"

#include <algorithm>
#include <array>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/machine.hpp"

namespace userbench {
namespace {

bool looks_secret(const std::string& name, const std::string& value) {
  // A short value such as "1" or "false" is not hidden, because it occurs in any text.
  constexpr std::size_t kShortest = 6;
  const bool is_address_with_login = value.find('@', value.find("://")) != std::string::npos;
  return value.size() >= kShortest && (names_a_secret(name) || is_address_with_login);
}

/// A long value may be a token under any name. Short words and paths stay, to keep logs readable.
bool could_be_a_token(const std::string& name, const std::string& value) {
  constexpr std::size_t kShortest = 12;
  return value.size() >= kShortest && !value.starts_with('/') && !is_saved_variable(name);
}

}  // namespace

bool names_a_secret(std::string_view name) {
  constexpr std::array kWords{"token", "secret", "passw", "credential", "key", "auth", "licens"};
  const std::string lower = lowercase(name.substr(0, name.find('=')));
  return std::ranges::any_of(
      kWords, [&](const char* word) { return lower.find(word) != std::string::npos; });
}

Secrets::Secrets(const Variables& given) {
  for (const auto& [name, value] : environment_variables())
    if (looks_secret(name, value)) variables_.emplace_back(name, value);
  for (const auto& [name, value] : given) {
    if (looks_secret(name, value) || could_be_a_token(name, value))
      variables_.emplace_back(name, value);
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

}  // namespace userbench
