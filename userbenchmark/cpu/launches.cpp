#include "userbenchmark/cpu/launches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/ranges.hpp"
#include "base/shell.hpp"
#include "os/machine/cpu_limits.hpp"
#include "run/options/run_options.hpp"
#include "run/placement/cpu_lists.hpp"
#include "run/placement/launcher.hpp"

namespace userbench::cpu {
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

void pin(LaunchChoice& choice, const std::vector<Cpu>& cpus) {
  choice.launch.instances = {{.cpus = ids_of(cpus)}};
  choice.settings["cores"] = format_ranges(ids_of(cpus));
  choice.flags = " --cores " + format_ranges(ids_of(cpus));
  const CpuLimits limits{.allowed_cores = static_cast<int>(physical_cores(cpus).size()),
                         .quota = read_cpu_limits().quota};
  choice.threads = limits.usable_threads();
}

void apply_launcher(LaunchChoice& choice, const LauncherPlan& plan, const Value& line) {
  choice.launch.instances = plan.instances;
  choice.settings["instances"] = std::ssize(plan.instances);
  choice.flags += " --launcher --launcher-args=" + shell_quote(line.text);
  choice.threads = plan.cpus_per_instance;
  choice.warnings = plan.warnings;
  std::set<int> used;
  for (const Placement& placement : plan.instances)
    used.insert(placement.cpus.begin(), placement.cpus.end());
  if (plan.names_cpus && !used.empty())
    choice.settings["cores"] = format_ranges({used.begin(), used.end()});
}

LaunchChoice with_allocator(LaunchChoice choice, const Value& allocator, const Variables& given) {
  const std::string name = allocator.as_choice("allocator", allocator_names());
  if (name == kSystemAllocator) return choice;
  choice.launch.allocator = name;
  choice.settings["allocator"] = name;
  choice.flags += " --allocator " + name;
  try {
    choice.launch.variables.merge(allocator_variables(name, given));
  } catch (const InputError& error) {
    allocator.fail(error.what());
  }
  return choice;
}

std::vector<Value> allocators_of(const Options& options) {
  const std::optional<Value> launchers = launchers_allocator(options);
  std::vector<Value> listed = options.all("allocator");
  if (listed.empty()) return {launchers.value_or(Value{kSystemAllocator})};
  for (const Value& value : listed) {
    if (launchers && value.as_choice("allocator", allocator_names()) != launchers->text)
      value.fail(fmt::format("contradicts {}; keep one of them", launchers->origin));
  }
  return listed;
}

}  // namespace

OptionSpecs launch_options() {
  using enum OptionSpec::Kind;
  using enum OptionSpec::Scope;
  return {
      {"allocator", 0, kList, kCase, "LIST", "Of system (the default), jemalloc, tcmalloc, pool",
       "CPU and memory"},
      {"cores", 0, kList, kCase, "LIST", "Pin to these CPUs, as 0-3,8", "CPU and memory"},
      {"launcher", 0, kSwitch, kCase, "",
       "Run pinned instances side by side, by default one for each NUMA node", "CPU and memory"},
      {"launcher_args", 0, kSingle, kCase, "FLAGS",
       "Those of torch.backends.xeon.run_cpu, as --launcher-args='--ninstances 2'",
       "CPU and memory"},
  };
}

std::vector<LaunchChoice> read_launches(const Options& options) {
  LaunchChoice placed;
  std::optional<std::vector<Cpu>> cpus;
  if (const Value* last = options.find("cores")) {
    Value list{"", last->origin};
    for (const Value& part : options.all("cores"))
      list.text += (list.text.empty() ? "" : ",") + part.text;
    pin(placed, cpus.emplace(choose_cpus(list, machine_cpus())));
  }
  if (const std::optional<Value> line = launcher_line(options))
    apply_launcher(placed, plan_launcher(*line, cpus.value_or(machine_cpus())), *line);
  Variables given = worker_variables(options);
  given.merge(environment_variables());
  if (!placed.launch.instances.empty() && !placed.launch.instances.front().cpus.empty())
    placed.launch.variables = thread_binding_variables(given);
  // `ab` and `tune` bind threads, which would put all unpinned instances on the same cores.
  else if (placed.launch.instances.size() > 1 && !thread_binding_variables(given).empty())
    placed.launch.variables = {{"OMP_PROC_BIND", "false"}};

  std::vector<LaunchChoice> choices;
  for (const Value& allocator : allocators_of(options))
    choices.push_back(with_allocator(placed, allocator, given));
  return choices;
}

std::optional<Value> launchers_allocator(const Options& options) {
  const std::optional<Value> line = launcher_line(options);
  return line ? allocator_in_launcher_flags(*line) : std::nullopt;
}

std::set<std::string> launch_keys_in_id(const std::vector<Options>& variants) {
  std::set<std::string> keys;
  Fields first = read_launches(variants.front()).front().settings;
  for (const Options& variant : variants) {
    if (variant.is_listed("allocator")) keys.insert("allocator");
    Fields own = read_launches(variant).front().settings;
    for (const char* key : {"allocator", "cores", "instances"}) {
      if (own[key] != first[key]) keys.insert(key);
    }
  }
  return keys;
}

}  // namespace userbench::cpu
