#include "run/placement/placement_options.hpp"

#include "base/errors.hpp"
#include "base/ranges.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/memory/allocators.hpp"
#include "run/placement/cpu_lists.hpp"
#include "run/placement/launcher.hpp"

namespace userbench {
namespace {

/// --launcher-args implies --launcher.
std::optional<Value> launcher_line(const Options& options) {
  const Value* launcher = options.find("launcher");
  if (launcher != nullptr && !launcher->as_switch()) return std::nullopt;
  if (const Value* line = options.find("launcher_args")) return *line;
  if (launcher == nullptr) return std::nullopt;
  return Value{"--throughput-mode", launcher->origin};
}

const std::vector<Cpu>& machine_cpus() {
  static const std::vector<Cpu> cpus = usable_cpus();
  return cpus;
}

void pin(CaseSpec& spec, const std::vector<Cpu>& cpus) {
  spec.settings.cores = format_ranges(ids_of(cpus));
  spec.layout = {.instances = {{.cpus = ids_of(cpus)}},
                 .flags = {{"--cores", spec.settings.cores}}};
  const CpuLimits limits{.allowed_cores = static_cast<int>(physical_cores(cpus).size()),
                         .quota = read_cpu_limits().quota};
  spec.settings.threads = limits.usable_threads();
}

void apply_launcher(CaseSpec& spec, const LauncherPlan& plan, const FlagList& flags) {
  spec.layout.instances = plan.instances;
  spec.layout.flags.push_back({"--launcher"});
  spec.layout.flags += flags;
  spec.settings.instances = std::ssize(plan.instances);
  spec.settings.threads = plan.cpus_per_instance;
  spec.warnings = plan.warnings;
  std::set<int> used;
  for (const Placement& placement : plan.instances)
    used.insert(placement.cpus.begin(), placement.cpus.end());
  if (plan.names_cpus && !used.empty())
    spec.settings.cores = format_ranges({used.begin(), used.end()});
}

std::optional<Value> cores_line(const Options& options) {
  const Value* last = options.find("cores");
  if (last == nullptr) return std::nullopt;
  return Value{join(mapped(options.all("cores"), &Value::text), ","), last->origin};
}

void place_here(CaseSpec& spec, const Options& options) {
  std::optional<std::vector<Cpu>> cpus;
  if (const std::optional<Value> list = cores_line(options))
    pin(spec, cpus.emplace(choose_cpus(*list, machine_cpus())));
  if (const std::optional<Value> line = launcher_line(options)) {
    apply_launcher(spec, plan_launcher(*line, cpus.value_or(machine_cpus())),
                   {{"--launcher-args", line->text, true}});
  }
}

/// A cluster's nodes need not be like this machine, so each shares out its own CPUs.
void leave_placing_to_nodes(CaseSpec& spec, const Options& options) {
  if (const std::optional<Value> list = cores_line(options)) {
    spec.settings.cores = format_ranges(read_cpu_numbers(*list));
    spec.layout.flags = {{"--cores", spec.settings.cores}};
  }
  if (const std::optional<Value> line = launcher_line(options)) {
    spec.settings.instances = instances_named_in(*line);
    spec.layout.flags += {{"--launcher"}, {"--launcher-args", line->text, true}};
  }
}

CaseSpec with_allocator(CaseSpec spec, const Value& allocator) {
  const std::string name = allocator.as_choice("allocator", allocator_names());
  spec.layout.names_allocator = true;
  if (name == kSystemAllocator) return spec;
  spec.settings.allocator = name;
  try {
    std::ignore = spec.launch();
  } catch (const InputError& error) {
    allocator.fail(error.what());
  }
  return spec;
}

std::vector<Value> allocators_of(const Options& options) {
  const std::optional<Value> launchers = launchers_allocator(options);
  std::vector<Value> listed = options.all("allocator");
  if (listed.empty() && launchers) return {*launchers};
  for (const Value& value : listed) {
    if (launchers && value.as_choice("allocator", allocator_names()) != launchers->text)
      value.fail("contradicts {}; keep one of them", launchers->origin);
  }
  return listed;
}

}  // namespace

OptionSpecs placement_options() {
  return {
      {"allocator", 0, kList, kCase, "LIST",
       "Run with each of these memory allocators: system, jemalloc, tcmalloc or pool (default: "
       "system)",
       "CPU and memory"},
      {"cores", 0, kList, kCase, "LIST", "Pin the worker to these CPUs, as in 0-3,8",
       "CPU and memory"},
      {"launcher", 0, kSwitch, kCase, "",
       "Run several instances of each case at once, each pinned to its own cores (default: one for "
       "each NUMA node)",
       "CPU and memory"},
      {"launcher_args", 0, kSingle, kCase, "FLAGS",
       "Configure the launcher with the flags of torch.backends.xeon.run_cpu, as in "
       "--launcher-args='--ninstances 2'",
       "CPU and memory"},
  };
}

std::vector<CaseSpec> read_placements(CaseSpec base, const Options& options) {
  (options.find("slurm") == nullptr ? place_here : leave_placing_to_nodes)(base, options);
  const std::vector<Value> allocators = allocators_of(options);
  if (allocators.empty()) return {base};
  return mapped(allocators,
                [&](const Value& allocator) { return with_allocator(base, allocator); });
}

std::optional<Value> launchers_allocator(const Options& options) {
  const std::optional<Value> line = launcher_line(options);
  return line ? allocator_in_launcher_flags(*line) : std::nullopt;
}

FlagList instance_flags(std::optional<int> count, int cores_each) {
  return {{"--launcher-args",
           fmt::format("{}--ncores-per-instance {}",
                       count ? fmt::format("--ninstances {} ", *count) : "", cores_each),
           true}};
}

void split_into_instances(CaseSpec& spec, std::optional<int> count, int cores_each) {
  std::vector<Cpu> cpus = machine_cpus();
  if (!spec.layout.instances.empty()) {
    std::erase_if(cpus, [&](const Cpu& cpu) {
      return !has_item(spec.layout.instances.front().cpus, cpu.id);
    });
  }
  apply_launcher(spec, share_cores(cpus, count, cores_each), instance_flags(count, cores_each));
}

}  // namespace userbench
