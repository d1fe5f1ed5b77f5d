#pragma once

#include "base/json.hpp"
#include "protocol/worker.hpp"

// The wire form of Worker's calls: a line of JSON each way. docs/protocol.md describes it.
namespace userbench {

inline constexpr int kRequestDescriptor = 3;
inline constexpr int kReplyDescriptor = 4;

/// Returns a request with the members of `arguments`.
inline Json request_message(std::string_view op, const Json& arguments = Json::object()) {
  Json message{{"op", op}};
  message.update(arguments);
  return message;
}

inline Json error_reply(const std::exception& error) {
  return {{"error", error.what()},
          {"unsupported", dynamic_cast<const Unsupported*>(&error) != nullptr}};
}

/// If `reply` came from error_reply(), this throws that error again.
inline void throw_if_error(const Json& reply) {
  const std::optional<std::string> error = optional_member<std::string>(reply, "error");
  if (!error) return;
  if (reply.value("unsupported", false)) throw Unsupported(*error);
  throw std::runtime_error(*error);
}

}  // namespace userbench
