#include "results/settings.hpp"

namespace userbench {
namespace {

/// The saved key of each member.
void for_each_setting(auto& settings, const auto& visit) {
  visit("model", settings.model);
  visit("test", settings.test);
  visit("batch_size", settings.batch_size);
  visit("threads", settings.threads);
  visit("precision", settings.precision);
  visit("backend", settings.backend);
  visit("channels_last", settings.channels_last);
  visit("inference_mode", settings.inference_mode);
  visit("allocator", settings.allocator);
  visit("cores", settings.cores);
  visit("instances", settings.instances);
}

template <class Value>
Value unwrapped(const std::optional<Value>& member) {
  return *member;
}

auto unwrapped(const auto& member) { return member; }

}  // namespace

Settings Settings::with(Fields changes) const {
  changes.merge(saved());
  return from_saved(std::move(changes));
}

Fields Settings::saved() const {
  Fields fields = others;
  for_each_setting(*this, [&]<class Member>(const char* key, const Member& member) {
    if (member != Member{}) fields[key] = unwrapped(member);
  });
  return fields;
}

Settings Settings::from_saved(Fields fields) {
  Settings settings;
  // A value that its member cannot hold stays among the others, so that nothing is lost.
  for_each_setting(settings, [&]<class Member>(const char* key, Member& member) {
    if (const auto value = field<decltype(unwrapped(member))>(fields, key))
      member = unwrapped(value);
    if (member != Member{}) fields.erase(key);
  });
  settings.others = std::move(fields);
  return settings;
}

}  // namespace userbench
