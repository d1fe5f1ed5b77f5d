#include "base/json_text.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/encoding.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"

namespace userbench {
namespace {

/// Returns the later of two equal keys, if there are any. It reorders `keys`.
std::optional<std::string_view> find_repeat(std::span<std::string_view> keys) {
  // Sizes are compared first, as they settle most comparisons.
  std::ranges::sort(keys, {},
                    [](std::string_view key) { return std::tuple(key.size(), key, key.data()); });
  const auto first = std::ranges::adjacent_find(keys);
  return first == keys.end() ? std::nullopt : std::optional(*std::next(first));
}

class Screen {
 public:
  Screen(std::string_view text, std::string_view source, MayRepeat may_repeat)
      : text_(text), source_(source), may_repeat_(may_repeat) {}

  std::string run() {
    for (std::size_t at = 0; at < text_.size();) at += std::min(take(at), text_.size() - at);
    return std::move(strict_.append(text_.substr(copied_)));
  }

 private:
  /// Returns the length of the token at `at`.
  std::size_t take(std::size_t at) {
    switch (text_[at]) {
      case '"':
        last_string_ = string_at(at);
        return last_string_.size();
      case ':':
        if (!last_string_.empty() && !may_repeat_(last_string_)) keys_.push_back(last_string_);
        last_string_ = {};
        return 1;
      case '{':
      case '[':
        first_keys_.push_back(keys_.size());
        if (first_keys_.size() > kDeepestJson)
          fail(&text_[at], fmt::format("nested more than {} levels deep, the limit", kDeepestJson));
        [[fallthrough]];
      case ',':
        if (++values_ > kMostJsonValues)
          fail(&text_[at], fmt::format("more than {} values, the limit", kMostJsonValues));
        return 1;
      case '}':
      case ']':
        close();
        return 1;
      case '/':
        return std::max<std::size_t>(comment_length(text_.substr(at)), 1);
      case '-':
      case 'N':
      case 'I':
        return replace_non_finite(at);
      default:
        return 1;
    }
  }

  /// Returns the string with its quotes.
  [[nodiscard]] std::string_view string_at(std::size_t start) const {
    std::size_t end = start + 1;
    while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2U : 1U;
    return text_.substr(start, end + 1 - start);
  }

  void close() {
    if (first_keys_.empty()) return;
    if (const auto repeat = find_repeat(std::span(keys_).subspan(first_keys_.back()))) {
      fail(&repeat->front(),
           fmt::format("the key {} is there twice; keep one", truncate_to_width(*repeat, 100)));
    }
    keys_.resize(first_keys_.back());
    first_keys_.pop_back();
  }

  std::size_t replace_non_finite(std::size_t at) {
    for (const std::string_view word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
      if (!text_.substr(at).starts_with(word)) continue;
      strict_.append(text_.substr(copied_, at - copied_)).append("null");
      copied_ = at + word.size();
      return word.size();
    }
    return 1;
  }

  [[noreturn]] void fail(const char* place, const std::string& problem) const {
    throw InputError("{}:{}: {}", source_, count_line_ends({text_.begin(), place}) + 1, problem);
  }

  std::string_view text_;
  std::string_view source_;
  MayRepeat may_repeat_;
  std::string strict_;
  std::size_t copied_ = 0;
  std::size_t values_ = 0;
  std::string_view last_string_;
  /// The keys of the objects that are open, and where among them each open object or array begins.
  std::vector<std::string_view> keys_;
  std::vector<std::size_t> first_keys_;
};

}  // namespace

std::string screened_json(std::string_view text, std::string_view source, MayRepeat may_repeat) {
  return Screen(text, source, may_repeat).run();
}

std::optional<std::int64_t> exact_integer(double number) {
  constexpr double kBeyondRange = 0x1p63;
  if (std::abs(number) >= kBeyondRange || number != std::trunc(number)) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

std::size_t comment_length(std::string_view text) {
  if (!text.starts_with("//") && !text.starts_with("/*")) return 0;
  const std::string_view ending = text[1] == '/' ? "\n" : "*/";
  const std::size_t end = text.find(ending, 2);
  return end == std::string_view::npos ? end : end + ending.size();
}

}  // namespace userbench
