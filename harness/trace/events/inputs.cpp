#include "trace/events/inputs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace userbench {

std::string shapes_of(const Inputs& inputs) {
  return fmt::format("[{}]", fmt::join(inputs | std::views::transform(&Argument::sizes), ", "));
}

std::set<std::string> dtypes_of(const Inputs& inputs) {
  static const std::map<std::string_view, const char*> dtypes{
      {"float", "float32"},     {"double", "float64"},
      {"c10::Half", "float16"}, {"c10::BFloat16", "bfloat16"},
      {"long int", "int64"},    {"long", "int64"},
      {"int", "int32"},         {"short int", "int16"},
      {"signed char", "int8"},  {"unsigned char", "uint8"}};
  std::set<std::string> found;
  for (const Argument& argument : inputs) {
    const std::string& type = argument.type;
    if (type.empty() || type == "Scalar" || type.ends_with("List")) continue;
    found.insert(dtypes.contains(type) ? dtypes.at(type) : type);
  }
  return found;
}

NameId InputsTable::intern(const Inputs& inputs) {
  const auto [entry, is_new] = ids_.try_emplace(inputs, size());
  if (is_new) all_.push_back(&entry->first);
  return entry->second;
}

}  // namespace userbench
