#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "os/files/files.hpp"

namespace userbench {

/// The functions in a program's or a library's symbol table, including those local to a file.
class FunctionSymbols {
 public:
  /// The table is empty if the file is stripped or unreadable.
  explicit FunctionSymbols(const fs::path& file);

  /// The mangled name of the function at that address of the file; empty if there is none.
  [[nodiscard]] std::string name_at(std::uintptr_t address) const;

 private:
  struct Function {
    std::uintptr_t start;
    std::string name;
  };

  std::map<std::uintptr_t, Function> by_end_;
};

}  // namespace userbench
