#include "studies/cluster/shards.hpp"

#include "base/text.hpp"
#include "os/console.hpp"

namespace userbench {

int shard_of(const CaseSpec& spec, int count) {
  // An id gains a part when a setting becomes a list, and the machine may decide these three.
  Settings settings = spec.settings;
  settings.threads.reset();
  settings.instances.reset();
  settings.cores.clear();
  std::string identity = settings.model.empty() ? spec.id() : "";
  for (const auto& [key, value] : settings.saved())
    identity += fmt::format("\n{}={}", key, to_text(value));
  // It is hashed twice, as one round of FNV leaves similar names with similar digits.
  constexpr int kHexadecimal = 16;
  const std::string digits = stable_hash(stable_hash(identity)).substr(0, 8);
  return 1 + static_cast<int>(std::stoll(digits, nullptr, kHexadecimal) % count);
}

void keep_shard(Plan& plan, const Value& value) {
  constexpr std::int64_t kMostShards = 100'000;
  const std::vector<std::string> parts = split(value.text, '/');
  const auto number = [&](std::size_t index) {
    return parts.size() == 2 ? parse_integer(parts[index]).value_or(0) : 0;
  };
  if (number(0) < 1 || number(0) > number(1) || number(1) > kMostShards)
    value.fail("expected I/N with I from 1 to N, such as 2/4, not '{}'", value.text);

  Shard shard{.index = static_cast<int>(number(0)), .count = static_cast<int>(number(1))};
  for (const CaseSpec& spec : plan.cases) shard.plan.push_back(spec.id());
  std::erase_if(plan.cases,
                [&](const CaseSpec& spec) { return shard_of(spec, shard.count) != shard.index; });
  print_note("Shard {}/{} has {} of the plan's {} cases", shard.index, shard.count,
             plan.cases.size(), shard.plan.size());
  plan.shard = std::move(shard);
}

}  // namespace userbench
