#include "run/placement/cpu_lists.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "os/machine/cpu_limits.hpp"

namespace userbench {

std::vector<int> read_cpu_numbers(const Value& list) {
  std::optional<std::vector<int>> numbers = parse_ranges(list.text, kHighestCpu);
  if (!numbers) list.fail("expected CPU numbers such as 0-3,8, not '{}'", list.text);
  return std::move(*numbers);
}

std::vector<Cpu> choose_cpus(const Value& list, const std::vector<Cpu>& cpus) {
  const std::vector<int> wanted = read_cpu_numbers(list);
  const std::vector<int> usable = ids_of(cpus);
  for (const int id : wanted) {
    if (!std::ranges::binary_search(usable, id))
      list.fail("CPU {} cannot be used; choose from {}", id, format_ranges(usable));
  }
  std::vector<Cpu> chosen = cpus;
  std::erase_if(chosen,
                [&](const Cpu& cpu) { return !std::ranges::binary_search(wanted, cpu.id); });
  return chosen;
}

std::vector<Cpu> physical_cores(std::vector<Cpu> cpus) {
  cpus.erase(std::ranges::unique(cpus, {}, &Cpu::core).begin(), cpus.end());
  return cpus;
}

std::vector<int> ids_of(const std::vector<Cpu>& cpus) {
  std::vector<int> ids = mapped(cpus, &Cpu::id);
  std::ranges::sort(ids);
  return ids;
}

std::string describe_placement(const Placement& placement) {
  if (placement.cpus.empty()) return "any CPU";
  return fmt::format("CPU{} {}{}{}", placement.cpus.size() == 1 ? "" : "s",
                     format_ranges(placement.cpus), placement.nodes.empty() ? "" : ", NUMA node ",
                     format_ranges(placement.nodes));
}

}  // namespace userbench
