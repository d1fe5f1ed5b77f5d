#include "run/case_spec.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/memory/allocators.hpp"
#include "os/memory/scattering.hpp"
#include "run/commands/relay.hpp"
#include "run/options/profile_options.hpp"
#include "run/options/variant_options.hpp"

namespace userbench {
namespace {

/// Returns the flags that say how the case is measured, as opposed to what runs.
FlagList measuring_flags(const CaseSpec& spec) {
  FlagList flags;
  const auto add = [&](const char* name, const auto& value) {
    flags.push_back({name, fmt::to_string(value)});
  };
  if (spec.pacing.warmup_steps) add("--nwarmup", *spec.pacing.warmup_steps);
  if (spec.pacing.timed_steps) add("--niter", *spec.pacing.timed_steps);
  if (spec.pacing.budget_s != Pacing{}.budget_s) add("--budget", spec.pacing.budget_s);
  if (spec.repeats != 1) add("--repeats", spec.repeats);
  if (spec.timeout_s) add("--timeout", *spec.timeout_s);
  if (spec.metrics.kinds != MetricChoice{}.kinds) add("--metrics", join(spec.metrics.kinds, ","));
  if (spec.metrics.per_step) flags.push_back({"--output-iter-metrics"});
  flags += profiling_flags(spec.profiling);
  if (!spec.engine.worker.empty()) add("--worker", spec.engine.worker);
  const bool may_use_python =
      spec.engine.runs_in_python() || spec.engine.kind == Engine::Kind::kOnnxRuntime;
  if (may_use_python && !spec.engine.python.empty()) add("--python", spec.engine.python);
  for (const auto& [name, value] : spec.engine.variables)
    add("--env", fmt::format("{}={}", name, value));
  if (spec.in_process) flags.push_back({"--in-process"});
  return flags;
}

}  // namespace

std::string hash_of_variable(const std::string& value) {
  // So few digits tell two values apart, and still cannot confirm a guess at a secret. Hashing
  // twice spreads a change in the last character over them.
  constexpr std::size_t kDigits = 6;
  return '#' + stable_hash(stable_hash(value)).substr(0, kDigits);
}

std::string Refusal::text() const {
  return key.empty() ? reason : fmt::format("{}: {}", OptionSpec{.key = key}.flag(), reason);
}

std::string CaseSpec::id() const {
  std::string text = settings.test.empty() ? subject.name : subject.name + '-' + settings.test;
  Fields values = settings.saved();
  values.emplace("allocator", kSystemAllocator);
  for (const std::string& key : keys_in_id)
    if (values.contains(key)) text += fmt::format("-{}={}", key, to_text(values.at(key)));
  // An id names a folder, and a parameter's value may be a path.
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string CaseSpec::workload(const FileHashes& sources) const {
  if (subject.model) return workload_hash(*subject.model, settings.trains(), sources);
  return subject.content_hash.empty() ? stable_hash(subject.definition) : subject.content_hash;
}

std::vector<std::string> CaseSpec::named_files() const {
  std::vector<std::string> files;
  if (subject.model) files = subject.model->files();
  if (!engine.worker.empty()) files.push_back(fs::absolute(engine.worker).lexically_normal());
  return files;
}

Fields CaseSpec::variable_hashes() const {
  Fields hashes;
  for (auto [name, value] : engine.variables) {
    if (const std::optional<WorkspacePlace>& place = layout.workspace)
      boost::replace_all(value, place->tree.string(), place->repository.string());
    if (!is_tuning_variable(name)) hashes[kVariableKeyStart + name] = hash_of_variable(value);
  }
  return hashes;
}

FlagList CaseSpec::flags() const {
  FlagList all = subject.flags;
  if (!settings.test.empty()) all.push_back({"--test", settings.test});
  if (settings.batch_size) all.push_back({"--batch-size", fmt::to_string(*settings.batch_size)});
  if (settings.threads) all.push_back({"--threads", fmt::to_string(*settings.threads)});
  const std::optional<std::string> device =
      layout.hides_gpus ? "cpu" : field<std::string>(settings.others, kDeviceSetting);
  if (device && device != suite && !subject.parameters.contains(kDeviceSetting))
    all.push_back({"--device", device});
  all += subject.details;
  for (const auto& [name, value] : subject.parameters)
    all.push_back({"--param", fmt::format("{}={}", name, value)});
  if (engine.named || (settings.others.contains(kEngineSetting) && !settings.is_on_gpu()))
    all.push_back(
        {"--engine", std::string(to_string(engine.named.value_or(Engine::Kind::kPython)))});
  if (reference) all.push_back({"--accuracy"});
  if (reference && !reference->empty()) all.push_back({"--reference", reference});
  if (subject.has_own_precision && settings.precision == kFullPrecision)
    all.push_back({"--precision", kFullPrecision});
  all += variant_flags(settings);
  all += layout.flags;
  if (!settings.allocator.empty()) all.push_back({"--allocator", settings.allocator});
  return all += measuring_flags(*this);
}

std::string CaseSpec::command() const {
  if (is_command()) {
    FlagList own = flags();
    const std::string line = own.front().value.value_or("");
    own.erase(own.begin());
    return fmt::format("userbench run {} {}{}-- {}", suite, shell_text(own), own.empty() ? "" : " ",
                       line);
  }
  if (subject.operand.empty())
    return fmt::format("userbench run {} {}", suite, shell_text(flags()));
  return fmt::format("userbench {} {} -- {}", suite, shell_text(flags()),
                     shell_quote(subject.operand));
}

void CaseSpec::require_engines() const {
  if (refusal) return;
  const std::string& name = subject.model ? subject.name : suite;
  const std::string what = in_process ? "--in-process" : name;
  engine.require_installed(what);
  runner().require_installed(what);
  if (format_of(reference.value_or("")) == ModelFormat::kLite && engine.worker.empty())
    engine.bundled(Engine::Kind::kLibtorch).require_installed("--reference");
  if (settings.allocator == kPoolAllocator && engine.worker.empty() && !fs::exists(pool_library()))
    throw_needs_full_build("--allocator pool");
}

Variables CaseSpec::own_variables() const {
  constexpr const char* kVisible = "CUDA_VISIBLE_DEVICES";
  Variables own = engine.variables;
  const std::vector<std::string> device =
      split(field<std::string>(settings.others, kDeviceSetting).value_or(""), ':');
  if (layout.hides_gpus) own[kVisible] = "";
  if (!is_command() || device.size() < 2 || subject.parameters.contains(kDeviceSetting)) return own;
  // A script chooses its own device, so it is shown only that one.
  const std::vector<std::string> visible =
      split(own.contains(kVisible) ? own[kVisible] : environment_variables()[kVisible], ',');
  const auto index = static_cast<std::size_t>(parse_integer(device.back()).value_or(0));
  own[kVisible] = index < visible.size() ? visible[index] : "";
  if (visible.empty()) own[kVisible] = device.back();
  return own;
}

Launch CaseSpec::launch() const {
  Launch launch{runner().command(),   {}, layout.instances, settings.allocator, layout.workspace,
                layout.side_variables};
  if (is_command()) {
    Fields fixes = settings.saved();
    std::erase_if(fixes, [&](const auto& own) {
      const bool applies = own.first == kOtherSeed || engine.abilities().varies.contains(own.first);
      return !applies || is_default_variant(to_text(own.second));
    });
    launch.command +=
        {kRelayFlag,
         dump_line(RelayOrder{subject.command,
                              field<std::string>(settings.others, kStepSetting).value_or(kAutoStep),
                              settings.threads, layout.binds_threads, fixes})};
  }
  Variables given = engine.variables;
  given.merge(environment_variables());
  // A command's own processes would all be bound to the same cores.
  const Variables binding = is_command() ? Variables{} : thread_binding_variables(given);
  const bool is_pinned = !layout.instances.empty() && !layout.instances.front().cpus.empty();
  const bool share_a_process = settings.instances > 1 && layout.instances.size() <= 1;
  if (share_a_process || (!is_pinned && layout.instances.size() > 1)) {
    // Binding would put all these instances on the same cores.
    if (!binding.empty()) launch.variables = {{"OMP_PROC_BIND", "false"}};
  } else if (is_pinned || layout.binds_threads) {
    launch.variables = binding;
  }
  if (!settings.allocator.empty())
    launch.variables.merge(allocator_variables(settings.allocator, given));
  if (layout.steadies_heap) launch.variables.merge(steady_heap_variables(given));
  if (layout.scatters_heap) launch.variables[kScatterVariable] = "1";
  launch.variables.merge(own_variables());
  return launch;
}

LoadRequest CaseSpec::load_request() const {
  return {
      subject.loader.empty() ? suite : subject.loader, settings,
      subject.model ? serialize_definition(*subject.model, settings.trains()) : subject.definition,
      instrumented};
}

CaseResult CaseSpec::pending_result() const {
  CaseResult result{.id = id(),
                    .warnings = warnings,
                    .command = command(),
                    .workload = workload(),
                    .settings = settings,
                    .instances = layout.instances};
  // A case that never loads must still match its other runs, and most models are in fp32.
  if (subject.has_own_precision && settings.precision.empty()) {
    result.settings.precision = kFullPrecision;
    result.found_at_load = {"precision"};
  }
  return result;
}

}  // namespace userbench
