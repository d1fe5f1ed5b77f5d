#include "run/placement/launcher.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/ranges.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "os/input/flags.hpp"
#include "os/machine/cpu_limits.hpp"
#include "run/placement/cpu_lists.hpp"

namespace userbench {
namespace {

using Cpus = std::vector<Cpu>;

constexpr std::size_t kLatencyModeCores = 4;

/// These flags are about the Python program that run_cpu starts, or its logs.
constexpr std::array kIdleKeys{"log_path", "log_file_prefix", "module", "no_python"};
/// The latency and throughput modes decide these flags themselves.
constexpr std::array kLayoutKeys{"ninstances", "ncores_per_instance", "node_id",
                                 "use_logical_core"};

OptionSpecs launcher_options() {
  OptionSpecs specs;
  // Only a flag that has help is suggested for a misspelt one.
  for (const char* key : {"ninstances", "ncores_per_instance", "node_id", "core_list", "rank",
                          "log_path", "log_file_prefix"})
    specs.push_back({.key = key, .value_name = "value", .help = key});
  for (const char* key :
       {"multi_instance", "latency_mode", "throughput_mode", "use_logical_core",
        "skip_cross_node_cores", "disable_numactl", "disable_taskset", "enable_tcmalloc",
        "enable_jemalloc", "use_default_allocator", "disable_iomp", "no_python", "module"})
    specs.push_back({.key = key, .kind = kSwitch, .help = key});
  specs.back().letter = 'm';
  return specs;
}

Options parse_launcher_flags(const Value& line) {
  return parse_flag_line(launcher_options(), line);
}

std::vector<Cpus> by_node(const Cpus& cpus) {
  std::vector<Cpus> nodes;
  for (const Cpu& cpu : cpus) {
    if (nodes.empty() || nodes.back().front().node != cpu.node) nodes.emplace_back();
    nodes.back().push_back(cpu);
  }
  return nodes;
}

std::vector<int> nodes_of(const Cpus& cpus) {
  std::set<int> nodes;
  for (const Cpu& cpu : cpus) nodes.insert(cpu.node);
  return {nodes.begin(), nodes.end()};
}

/// Cuts each pool into as many whole slices of that size as it holds.
std::vector<Cpus> slices_of(const std::vector<Cpus>& pools, std::size_t size) {
  std::vector<Cpus> slices;
  for (const Cpus& pool : pools) {
    for (std::size_t end = size; end <= pool.size(); end += size)
      slices.emplace_back(&pool[end - size], pool.data() + end);
  }
  return slices;
}

class Launcher {
 public:
  Launcher(const Value& line, Cpus cpus)
      : line_(line), flags_(parse_launcher_flags(line)), cpus_(std::move(cpus)) {}

  LauncherPlan plan() {
    for (const char* key : kIdleKeys) warn_of(key, "has no effect in userbench");
    std::vector<Cpus> slices = choose_slices();
    plan_.cpus_per_instance = static_cast<int>(slices.front().size());
    if (const std::optional<std::size_t> rank = number("rank", 0)) {
      if (*rank >= slices.size())
        flags_.find("rank")->fail("must be below the {}, as ranks count from 0",
                                  format_count(slices.size(), "instance"));
      slices = {slices[*rank]};
      plan_.names_cpus = true;
    }
    const bool binds_memory = !flags_.is_on("disable_numactl");
    for (const Cpus& slice : slices) {
      Placement& placement = plan_.instances.emplace_back();
      if (binds_memory || !flags_.is_on("disable_taskset")) placement.cpus = ids_of(slice);
      if (binds_memory) placement.nodes = nodes_of(slice);
    }
    return plan_;
  }

 private:
  /// To run_cpu, -1 means that it was not given.
  [[nodiscard]] std::optional<std::size_t> number(const char* key, int lowest) const {
    const Value* value = flags_.find(key);
    if (value == nullptr || value->text == "-1") return std::nullopt;
    return value->as_integer(lowest, kHighestCpu);
  }

  void warn_of(const char* key, std::string_view why) {
    if (const Value* value = flags_.find(key))
      plan_.warnings.push_back(fmt::format("{} {}", value->origin, why));
  }

  std::vector<Cpus> choose_slices() {
    const bool for_latency = flags_.is_on("latency_mode");
    const bool for_throughput = flags_.is_on("throughput_mode");
    if (for_latency && for_throughput)
      line_.fail("--latency-mode and --throughput-mode exclude each other; keep one");
    if (const Value* list = flags_.find("core_list")) {
      cpus_ = choose_cpus(*list, cpus_);
      plan_.names_cpus = true;
    }
    const bool has_counts = number("ninstances", 1) || number("ncores_per_instance", 1);
    if (!for_latency && !for_throughput && (has_counts || !flags_.is_on("multi_instance")))
      return by_counts();
    for (const char* key : kLayoutKeys) warn_of(key, "has no effect beside a mode");
    return for_latency ? in_fours() : one_for_each_node();
  }

  [[nodiscard]] std::vector<Cpus> pools_of(const Cpus& cpus) const {
    return flags_.is_on("skip_cross_node_cores") ? by_node(cpus) : std::vector<Cpus>{cpus};
  }

  std::vector<Cpus> in_fours() {
    const std::vector<Cpus> pools = pools_of(physical_cores(cpus_));
    const std::size_t most = std::ranges::max(pools, {}, &Cpus::size).size();
    if (most < kLatencyModeCores) {
      warn_of("latency_mode",
              fmt::format("wants {} cores an instance, and gets {}", kLatencyModeCores, most));
    }
    return slices_of(pools, std::min(most, kLatencyModeCores));
  }

  /// The slices are of equal size, since a case has one thread count.
  [[nodiscard]] std::vector<Cpus> one_for_each_node() const {
    std::vector<Cpus> nodes = by_node(physical_cores(cpus_));
    const std::size_t fewest = std::ranges::min(nodes, {}, &Cpus::size).size();
    for (Cpus& node : nodes) node.resize(fewest);
    return nodes;
  }

  Cpus cpus_to_share() {
    Cpus cpus =
        flags_.is_on("use_logical_core") || plan_.names_cpus ? cpus_ : physical_cores(cpus_);
    const std::optional<std::size_t> node = number("node_id", 0);
    if (!node) return cpus;
    std::erase_if(cpus, [&](const Cpu& cpu) { return std::cmp_not_equal(cpu.node, *node); });
    if (cpus.empty()) {
      flags_.find("node_id")->fail("node {} has no CPU to use; choose from {}", *node,
                                   format_ranges(nodes_of(cpus_)));
    }
    plan_.names_cpus = true;
    return cpus;
  }

  std::vector<Cpus> by_counts() {
    const Cpus cpus = cpus_to_share();
    const std::optional<std::size_t> count = number("ninstances", 1);
    const std::optional<std::size_t> given_size = number("ncores_per_instance", 1);
    std::size_t size =
        given_size.value_or(std::max<std::size_t>(1, cpus.size() / count.value_or(1)));
    std::vector<Cpus> slices = slices_of(pools_of(cpus), size);
    // An even share may be too large to keep within nodes.
    while (!given_size && size > 1 && slices.size() < count.value_or(1))
      slices = slices_of(pools_of(cpus), --size);
    if (slices.size() < count.value_or(1)) {
      line_.fail("CPUs {} have room for {} of {}{}; lower --ninstances or --ncores-per-instance",
                 format_ranges(ids_of(cpus)), format_count(slices.size(), "instance"),
                 format_count(size, "core"),
                 flags_.is_on("skip_cross_node_cores") ? " in one node" : "");
    }
    slices.resize(count.value_or(slices.size()));
    return slices;
  }

  Value line_;
  Options flags_;
  Cpus cpus_;
  LauncherPlan plan_;
};

}  // namespace

LauncherPlan plan_launcher(const Value& line, const Cpus& cpus) {
  return Launcher(line, cpus).plan();
}

LauncherPlan share_cores(const Cpus& cpus, std::optional<int> count, int cores_each) {
  LauncherPlan plan{.cpus_per_instance = cores_each};
  for (const Cpus& slice :
       slices_of({physical_cores(cpus)}, static_cast<std::size_t>(cores_each))) {
    if (std::ssize(plan.instances) != count)
      plan.instances.push_back({ids_of(slice), nodes_of(slice)});
  }
  if (std::ssize(plan.instances) >= count.value_or(1)) return plan;
  throw InputError("CPUs {} have no room for those instances", format_ranges(ids_of(cpus)));
}

std::optional<int> instances_named_in(const Value& line) {
  const Options flags = parse_launcher_flags(line);
  if (flags.is_on("latency_mode") || flags.is_on("throughput_mode")) return std::nullopt;
  if (flags.text("rank").value_or("-1") != "-1") return 1;
  return flags.text("ninstances") == "-1" ? std::nullopt
                                          : flags.integer("ninstances", 1, kHighestCpu);
}

std::optional<Value> allocator_in_launcher_flags(const Value& line) {
  const std::map<std::string, std::string> names{{"enable_tcmalloc", "tcmalloc"},
                                                 {"enable_jemalloc", "jemalloc"},
                                                 {"use_default_allocator", "system"}};
  const Options flags = parse_launcher_flags(line);
  std::optional<Value> allocator;
  for (const auto& [key, name] : names) {
    if (!flags.is_on(key)) continue;
    if (allocator) line.fail("names two allocators; keep one");
    allocator = Value{name, flags.find(key)->origin};
  }
  return allocator;
}

}  // namespace userbench
