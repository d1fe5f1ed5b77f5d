#include "protocol/messages.hpp"

#include <fmt/format.h>

#include "base/json.hpp"

namespace userbench {

void to_json(Json& json, const Description& description) {
  json = {{"protocol", kProtocolVersion},
          {"pid", description.pid},
          {"environ", description.environment}};
}

void from_json(const Json& json, Description& description) {
  if (const int version = json.at("protocol"); version != kProtocolVersion) {
    throw std::runtime_error(fmt::format(
        "the worker speaks protocol {} and this userbench speaks {}; build both from one release",
        version, kProtocolVersion));
  }
  description.pid = json.at("pid");
  read_member(json, "environ", description.environment);
}

void to_json(Json& json, const LoadRequest& request) {
  json = {{"op", "load"},
          {"suite", request.suite},
          {"settings", request.settings},
          {"definition", Json::parse(request.definition)}};
}

void from_json(const Json& json, LoadRequest& request) {
  request = {.suite = json.at("suite"),
             .settings = json.at("settings"),
             .definition = dump_line(json.at("definition"))};
}

void to_json(Json& json, const Loaded& loaded) {
  json = {{"load_ms", loaded.load_ms}, {"parameters", loaded.parameters}};
}

void from_json(const Json& json, Loaded& loaded) {
  loaded.load_ms = json.at("load_ms");
  read_member(json, "parameters", loaded.parameters);
}

void to_json(Json& json, const StepRequest& request) {
  json = {{"op", "step"}, {"count", request.count}, {"record", request.record}};
  if (request.record) json.update(request.options);
}

void from_json(const Json& json, StepRequest& request) {
  request.count = json.at("count");
  read_member(json, "record", request.record);
  request.options = json;
}

void to_json(Json& json, const Stepped& stepped) {
  json = {{"steps_ms", stepped.steps_ms},
          {"peak_rss_bytes", stepped.peak_rss_bytes},
          {"usage", stepped.usage}};
}

void from_json(const Json& json, Stepped& stepped) {
  json.at("steps_ms").get_to(stepped.steps_ms);
  read_member(json, "peak_rss_bytes", stepped.peak_rss_bytes);
  read_member(json, "usage", stepped.usage);
}

void to_json(Json& json, const ProfileRequest& request) {
  json = {{"op", "profile"}, {"trace", request.trace}};
}

void from_json(const Json& json, ProfileRequest& request) {
  read_member(json, "trace", request.trace);
}

void to_json(Json& json, const OutputsRequest& request) {
  json = {{"op", "outputs"}, {"most", request.most}};
}

void from_json(const Json& json, OutputsRequest& request) {
  read_member(json, "most", request.most);
}

void to_json(Json& json, const Outputs& outputs) {
  json = {{"outputs", Json::array()}};
  for (const OutputSample& tensor : outputs.tensors) {
    json["outputs"].push_back({{"shape", tensor.shape}, {"values", tensor.values}});
  }
}

void from_json(const Json& json, Outputs& outputs) {
  for (const Json& tensor : json.at("outputs")) {
    OutputSample& sample = outputs.tensors.emplace_back(OutputSample{.shape = tensor.at("shape")});
    for (const Json& value : tensor.at("values")) {
      sample.values.push_back(value.is_null() ? std::numeric_limits<double>::quiet_NaN()
                                              : value.get<double>());
    }
  }
}

Json error_reply(const std::exception& error) {
  return {{"error", error.what()},
          {"unsupported", dynamic_cast<const Unsupported*>(&error) != nullptr}};
}

void throw_if_error(const Json& reply) {
  const std::optional<std::string> error = optional_member<std::string>(reply, "error");
  if (!error) return;
  if (reply.value("unsupported", false)) throw Unsupported(*error);
  throw std::runtime_error(*error);
}

}  // namespace userbench
