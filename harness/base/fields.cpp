#include "base/fields.hpp"

#include <fmt/format.h>

namespace userbench {

std::string to_text(const Scalar& value) {
  return std::visit(
      []<class Value>(const Value& held) -> std::string {
        if constexpr (std::is_same_v<Value, std::monostate>) {
          return "unknown";
        } else {
          return fmt::to_string(held);
        }
      },
      value);
}

}  // namespace userbench
