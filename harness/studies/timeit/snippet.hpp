#pragma once

#include <string>
#include <vector>

#include "os/input/value.hpp"

namespace userbench {

/// What a compiler's messages call the code around a snippet.
inline constexpr std::string_view kOwnCode = "(userbench)";

/// A saved value that a snippet knows by name.
struct Global {
  std::string name;
  fs::path file;
  /// A TorchScript module, and otherwise a tensor.
  bool is_module = false;
  std::string content_hash;
};

/// From "name=file". Throws an InputError for a file that holds neither.
Global read_global(const Value& assignment);

/// C++ that the user typed.
struct Snippet {
  std::string global_setup;
  std::string setup;
  std::vector<std::string> statements;
  std::vector<Global> globals;

  /// Whether it needs more of LibTorch's headers than ATen's, which compile much faster.
  [[nodiscard]] bool needs_torch() const;

  /// True as well for code with headers of its own, which are not looked into.
  [[nodiscard]] bool may_define_virtual_functions() const;

  /// A piece of the user's code, and what a compiler's messages call it.
  struct Part {
    std::string name;
    std::string code;
  };
  [[nodiscard]] std::vector<Part> parts() const;

  /// That of a library with the function userbench_snippet(). It says that each part is from the
  /// file of its name in `folder`, where a compiler looks for the lines that it quotes.
  [[nodiscard]] std::string source(const fs::path& folder) const;
};

}  // namespace userbench
