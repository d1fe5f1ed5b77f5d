#include "library/counting/function_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace userbench {
namespace {

constexpr std::string_view kUnnamed = "(unnamed code of ";
constexpr std::size_t kNowhere = std::string_view::npos;

struct NameParts {
  std::string_view file;
  std::string_view function;
  std::string_view library;
};

NameParts parts_of(std::string_view name) {
  NameParts parts{.function = name};
  const std::size_t open = name.rfind(" [");
  // An array type and a clone's mark also end with a bracket, but hold no path.
  if (name.ends_with(']') && open != kNowhere && name.find_first_of("/?.", open) != kNowhere &&
      !name.substr(open).starts_with(" [clone")) {
    parts.library = name.substr(open + 2, name.size() - open - 3);
    parts.function = name.substr(0, open);
  }
  const std::size_t colon = parts.function.find(':');
  if (colon != kNowhere && !parts.function.substr(colon).starts_with("::") &&
      parts.function.substr(0, colon).find('[') == kNowhere) {
    parts.file = parts.function.substr(0, colon);
    parts.function.remove_prefix(colon + 1);
  }
  return parts;
}

std::string_view last_of_path(std::string_view path) { return path.substr(path.rfind('/') + 1); }

template <std::size_t kCount>
bool starts_with_any(std::string_view text, const std::array<const char*, kCount>& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return text.starts_with(prefix); });
}

/// Drops all that is in parentheses or angle brackets, but not the signs of `operator<<`.
std::string without_arguments(std::string_view function) {
  std::string kept;
  int depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    const char letter = function[at];
    if (function.substr(0, at).ends_with("operator") &&
        std::string_view("<>-(").find(letter) != kNowhere) {
      const std::size_t end = std::min(
          function.size(), letter == '(' ? at + 2 : function.find_first_not_of("<>=-*", at));
      if (depth == 0) kept += function.substr(at, end - at);
      at = end - 1;
    } else if (letter == '<' || letter == '(') {
      ++depth;
    } else if (letter == '>' || letter == ')') {
      depth = std::max(0, depth - 1);
    } else if (depth == 0) {
      kept += letter;
    }
  }
  return kept;
}

void erase_all(std::string& text, std::string_view part) {
  for (std::size_t at = text.find(part); at != kNowhere; at = text.find(part, at))
    text.erase(at, part.size());
}

}  // namespace

std::string unnamed_code_of(std::string_view owner) {
  return fmt::format("{}{})", kUnnamed, owner);
}

bool is_noisy_function(std::string_view name) {
  constexpr std::array kLibraries{"ld-linux", "ld-2.", "libjemalloc", "libtcmalloc", "libmimalloc"};
  constexpr std::array kFiles{"malloc.c", "arena.c", "dl-", "rtld"};
  constexpr std::array kFamilies{
      "_dl_",         "__tls_get_addr",  "_int_", "__libc_malloc", "tcache_",    "unlink_chunk",
      "operator new", "operator delete", "je_",   "tc_",           "tcmalloc::", "do_lookup_x"};
  constexpr std::array<std::string_view, 12> kFunctions{
      "malloc",    "calloc",        "realloc",       "free",           "cfree",
      "memalign",  "_mid_memalign", "aligned_alloc", "posix_memalign", "malloc_consolidate",
      "sysmalloc", "check_match"};
  auto [file, function, library] = parts_of(name);
  if (function.starts_with(kUnnamed)) function.remove_prefix(kUnnamed.size());
  return starts_with_any(last_of_path(library), kLibraries) ||
         starts_with_any(last_of_path(file), kFiles) || starts_with_any(function, kLibraries) ||
         starts_with_any(function, kFamilies) ||
         std::ranges::count(kFunctions, function.substr(0, function.find_first_of(")@."))) > 0;
}

std::string standard_name(std::string_view name) {
  const NameParts parts = parts_of(name);
  if (!parts.library.empty()) name.remove_suffix(parts.library.size() + 3);
  for (const std::string_view root : {"build/../", "/build/aten/", "/Python/", "/Objects/"}) {
    const std::size_t at = name.substr(0, name.find(':')).rfind(root);
    if (at != kNowhere) name.remove_prefix(at + (root.starts_with('/') ? 1 : 0));
  }
  return std::string(name);
}

std::string brief_name(std::string_view name) {
  std::string function(parts_of(name).function);
  if (function.starts_with(kUnnamed)) return function;
  erase_all(function, "(anonymous namespace)::");
  // The dispatcher's wrapper has the kernel inlined, and names it only as a template argument.
  const std::size_t kernel = function.find(", &");
  if (function.starts_with("c10::impl::wrap_kernel_functor") && kernel != kNowhere) {
    const std::size_t start = function.find_first_not_of(", &(", kernel);
    function = function.substr(std::min(start, function.size()));
    function = function.substr(0, function.find_first_of("(<>"));
  }
  std::string brief = without_arguments(function.substr(0, function.find(" [clone")));
  erase_all(brief, " const");
  // What is left before a space is a template's return type.
  const std::size_t space = brief.substr(0, brief.find("operator")).rfind(' ');
  brief = trim(std::string_view(brief).substr(space + 1));
  return brief.empty() ? function : brief;
}

std::string fit_name(std::string_view name, std::size_t width) {
  constexpr std::string_view kGap = " ... ";
  if (name.size() <= width) return printable(name);
  std::string brief = printable(brief_name(name));
  if (brief.size() <= width) return brief;
  const std::size_t half = (width - kGap.size()) / 2;
  return fmt::format("{}{}{}", brief.substr(0, half), kGap, brief.substr(brief.size() - half));
}

}  // namespace userbench
