#pragma once

#include <string>
#include <vector>

#include "os/input/value.hpp"

namespace userbench {

/// The file name that a compiler's messages give to the code around a snippet.
inline constexpr std::string_view kOwnCode = "(userbench)";

/// A saved value that a snippet knows by name.
struct Global {
  std::string name;
  fs::path file;
  /// Whether the value is a TorchScript module; otherwise it is a tensor.
  bool is_module = false;
  std::string content_hash;
};

/// Parses "name=file". Throws an InputError unless the file holds a tensor or a TorchScript module.
Global read_global(const Value& assignment);

/// C++ that the user typed.
struct Snippet {
  std::string global_setup;
  std::string setup;
  std::vector<std::string> statements;
  std::vector<Global> globals;

  /// Whether the code needs all of LibTorch's headers. ATen's alone compile much faster.
  [[nodiscard]] bool needs_torch() const;

  /// Also returns true if the code includes the user's own headers, which are not searched.
  [[nodiscard]] bool may_define_virtual_functions() const;

  /// A piece of the user's code, and what a compiler's messages call it.
  struct Part {
    std::string name;
    std::string code;
  };
  [[nodiscard]] std::vector<Part> parts() const;

  /// The source of a library with the function userbench_snippet(). Its #line directives name a
  /// file in `folder` for each part, where a compiler looks for the lines that it quotes.
  [[nodiscard]] std::string source(const fs::path& folder) const;
};

}  // namespace userbench
