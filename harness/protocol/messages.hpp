#pragma once

#include "base/json.hpp"
#include "protocol/worker.hpp"

// The wire form of Worker's calls: a line of JSON each way. docs/protocol.md describes it.
namespace userbench {

inline constexpr int kProtocolVersion = 1;
inline constexpr int kRequestDescriptor = 3;
inline constexpr int kReplyDescriptor = 4;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordOptions, shapes, memory, flops, stack_depth,
                                                by_module, kineto, trace, max_events)
NLOHMANN_JSON_SERIALIZE_ENUM(Method::Tool, {{Method::Tool::kTimer, "timer"},
                                            {Method::Tool::kGoogleBenchmark, "google_benchmark"},
                                            {Method::Tool::kCallgrind, "callgrind"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Method, tool, budget_s, number, name, flags,
                                                aggregates_only, out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Measured, runs_per_step, steps_ms, flops, bytes,
                                                parameters, native)

void to_json(Json& json, const Description& description);
/// Throws when the worker speaks another version.
void from_json(const Json& json, Description& description);
void to_json(Json& json, const LoadRequest& request);
void from_json(const Json& json, LoadRequest& request);
void to_json(Json& json, const Loaded& loaded);
void from_json(const Json& json, Loaded& loaded);
void to_json(Json& json, const StepRequest& request);
void from_json(const Json& json, StepRequest& request);
void to_json(Json& json, const Stepped& stepped);
void from_json(const Json& json, Stepped& stepped);
void to_json(Json& json, const ProfileRequest& request);
void from_json(const Json& json, ProfileRequest& request);
void to_json(Json& json, const OutputsRequest& request);
void from_json(const Json& json, OutputsRequest& request);
void to_json(Json& json, const Outputs& outputs);
void from_json(const Json& json, Outputs& outputs);

Json error_reply(const std::exception& error);
/// Throws what error_reply() was given, if `reply` is one.
void throw_if_error(const Json& reply);

}  // namespace userbench
