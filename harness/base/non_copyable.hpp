#pragma once

namespace userbench {

/// The base of a class that owns a resource, or that others point into.
struct NonCopyable {
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
};

/// The base of a class that is used through a pointer to it.
struct Interface : NonCopyable {
  virtual ~Interface() = default;
};

}  // namespace userbench
