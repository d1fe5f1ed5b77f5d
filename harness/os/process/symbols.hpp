#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "os/files/files.hpp"

namespace userbench {

/// The functions in a program's or a library's symbol table, including those local to a file.
class FunctionSymbols {
 public:
  /// Has none if the file is stripped or unreadable.
  explicit FunctionSymbols(const fs::path& file);

  /// Mangled; empty if no function holds that address of the file.
  [[nodiscard]] std::string name_at(std::uintptr_t address) const;

 private:
  struct Function {
    std::uintptr_t start;
    std::string name;
  };

  std::map<std::uintptr_t, Function> by_end_;
};

}  // namespace userbench
