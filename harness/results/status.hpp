#pragma once

#include <cstdint>

#include "base/enum_names.hpp"

namespace userbench {

enum class Status : std::uint8_t { kPending, kOk, kFailed, kTimeout, kUnsupported, kInterrupted };

constexpr EnumNames<Status, 6> names_of(Status) {
  return {{"pending", "ok", "failed", "timeout", "unsupported", "interrupted"}, Status::kFailed};
}

}  // namespace userbench
