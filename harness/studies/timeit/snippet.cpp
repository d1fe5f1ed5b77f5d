#include "studies/timeit/snippet.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace userbench {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

/// These helpers are repeated here, so that an installed userbench needs no headers of its own.
constexpr std::string_view kPrelude = R"(namespace userbench {
template <class Value>
[[gnu::always_inline]] inline void do_not_optimize(const Value& value) {
  if constexpr (std::is_scalar_v<Value>) asm volatile("" : : "r,m"(value) : "memory");
  else asm volatile("" : : "r"(&value) : "memory");
}
using Measure = std::function<void(const std::function<void(std::int64_t)>&)>;
template <class Body>
void measure_body(const Measure& measure, Body body) {
  measure([&](std::int64_t number) {
    for (; number > 0; --number) {
      body();
      asm volatile("" : : : "memory");
    }
  });
}
}
)";

bool is_identifier(const std::string& name) {
  const auto suits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return std::ranges::all_of(name, suits) && name.find_first_of("0123456789") != 0;
}

/// `ending` goes on the part's last line if it can, so that an error in it points at that line.
std::string placed(const Snippet::Part& part, const fs::path& folder, std::string_view ending) {
  const std::string_view last = std::string_view(part.code).substr(part.code.rfind('\n') + 1);
  const bool fills_line = last.find("//") != kNowhere || trim(last).starts_with('#');
  std::string file;
  for (const char letter : (folder / part.name).string())
    file += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  const std::string back =
      fmt::format("\n#line {} \"{}\"\n", std::ranges::count(part.code, '\n') + 1, file);
  return fmt::format("\n#line 1 \"{}\"\n{}{}{}\n#line 1 \"{}\"\n", file, part.code,
                     fills_line ? back : "", ending, kOwnCode);
}

bool mentions(const Snippet& snippet, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(snippet.parts(), [&](const Snippet::Part& part) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return part.code.find(word) != kNowhere; });
  });
}

}  // namespace

Global read_global(const Value& assignment) {
  const auto [name, path] = assignment.as_assignment();
  if (!is_identifier(name))
    assignment.fail("'{}' cannot name a C++ variable; write x=tensor.pt", name);
  const fs::path file = Value{path, assignment.origin}.as_existing_file();
  // A zip file names its members in plain text.
  const std::string bytes = read_file(file);
  if (!bytes.starts_with("PK") || bytes.find("/data.pkl") == kNowhere) {
    assignment.fail(
        "{} is neither a tensor from torch.save nor a TorchScript model from torch.jit.save", path);
  }
  return {name, file, bytes.find("/constants.pkl") != kNowhere, stable_hash(bytes)};
}

bool Snippet::needs_torch() const {
  return std::ranges::any_of(globals, &Global::is_module) ||
         mentions(*this, {"torch", "TORCH_LIBRARY"});
}

bool Snippet::may_define_virtual_functions() const {
  return mentions(*this, {"virtual", "override", "include \"", "include\""});
}

std::vector<Snippet::Part> Snippet::parts() const {
  std::vector<Part> all{{"global-setup", global_setup}, {"setup", setup}};
  for (const std::string& statement : statements)
    all.push_back(
        {statements.size() == 1 ? "stmt" : fmt::format("stmt{}", all.size() - 1), statement});
  return all;
}

std::string Snippet::source(const fs::path& folder) const {
  const std::vector<Part> all = parts();
  std::string text = std::string(kPrelude) + placed(all[0], folder, ";");
  text +=
      "extern \"C\" void userbench_snippet(std::size_t userbench_statement, void* const* "
      "userbench_globals, const userbench::Measure& userbench_measure) {\n";
  for (std::size_t index = 0; index < globals.size(); ++index) {
    text += fmt::format(
        "#line 1 \"--global {0}\"\nauto& {0} = *static_cast<{1}*>(userbench_globals[{2}]);\n",
        globals[index].name, globals[index].is_module ? "torch::jit::Module" : "at::Tensor", index);
  }
  text += placed(all[1], folder, ";");
  for (std::size_t index = 0; index < statements.size(); ++index) {
    text += fmt::format(
        "if (userbench_statement == {}) userbench::measure_body(userbench_measure, [&] {{{}", index,
        placed(all[index + 2], folder, index + 1 == statements.size() ? ";});}" : ";});"));
  }
  return text;
}

}  // namespace userbench
