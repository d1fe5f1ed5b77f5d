#include "studies/ab/planning.hpp"

#include "analysis/compare/limits.hpp"
#include "base/sequences.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "os/input/flags.hpp"
#include "os/process/secrets.hpp"
#include "run/options/profile_options.hpp"
#include "studies/experiment/experiment.hpp"
#include "studies/experiment/luck.hpp"
#include "studies/policy/policy_file.hpp"

namespace userbench {
namespace {

/// Returns the line as it is saved and printed, in which a variable that may be a secret has no
/// value.
std::string without_secrets(const std::string& line) {
  std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>{});
  bool follows_env = false;
  for (std::string& word : words) {
    const std::size_t name = word.starts_with("--env=") ? word.find('=') + 1 : 0;
    if ((follows_env || name > 0) && !is_saved_variable(word.substr(name)))
      word = word.substr(0, word.find('=', name)) + "=...";
    follows_env = word == "--env";
  }
  return has_item(words, "--") ? line_without_secrets(shell_line(words)) : shell_line(words);
}

/// The kinds that `run --metrics` takes are accepted too, though only some are series here.
void add_counted(std::vector<std::string>& counted, const Options& flags) {
  for (const Value& given : flags.all("metrics")) {
    const MetricKind* kind = find_item(metric_kinds(), lowercase(given.text), &MetricKind::option);
    if (kind != nullptr && kind->name != quantity::kPeakMemory &&
        kind->name != quantity::kThroughput)
      continue;
    const std::string name = kind == nullptr ? given.text : std::string(kind->name);
    if (!has_item(counted, name)) counted.push_back(name);
  }
}

bool has_default_budget(const Plan& plan, const Options& flags) {
  return flags.find("budget") == nullptr &&
         std::ranges::all_of(plan.cases, [](const CaseSpec& spec) {
           return spec.pacing.budget_s == kDefaultExperimentBudgetS;
         });
}

bool has_lowered_batch(const Plan& plan) {
  return std::ranges::any_of(plan.cases,
                             [](const CaseSpec& spec) { return spec.subject.has_lowered_batch; });
}

/// Refuses what is known to fail before anything is measured.
void require_measurable(const Suite& suite, const AbPlan& plan) {
  const auto is_bundled = [](const AbSide& side) {
    return side.plan.cases.front().engine.worker.empty();
  };
  const std::unique_ptr<Driver> driver = suite.make_driver();
  if (plan.outputs == OutputRule::kRequireSame && !driver->needs_loading())
    throw InputError("--require-same-output: the cases of '{}' have no outputs; leave it out",
                     suite.name);
  if (!suite.has_no_own_series || !std::ranges::all_of(plan.sides, is_bundled)) return;
  std::vector<std::string> known{driver->primary().name};
  if (driver->needs_loading())
    known +=
        {quantity::kSustained, quantity::kThroughput, quantity::kPeakMemory, quantity::kAllocated};
  if (plan.sides[kTreatment].plan.cases.front().settings.is_on_gpu())
    known.emplace_back(quantity::kDeviceMemory);
  for (const std::string& name : plan.counted) {
    if (!has_item(known, name))
      throw InputError("--metrics: unknown series '{}'; in turns, '{}' measures only {}", name,
                       suite.name, join(known, ", "));
  }
  Coverage coverage{.is_narrowed = plan.is_narrowed};
  for (const AbSide& side : plan.sides) {
    for (const CaseSpec& spec : side.plan.cases) {
      coverage.measured.insert(spec.id());
      for (const std::string& name : known)
        coverage.keys.insert(fmt::format("{}_{}", spec.id(), name));
    }
  }
  require_limits_apply(plan.policy, coverage);
}

/// A variable may list folders of the working tree. The Python engine follows its own path itself.
void move_to_workspace(CaseSpec& spec, const Workspace& workspace) {
  spec.layout.workspace = workspace.place();
  spec.layout.side_variables = workspace.variables();
  for (auto& [name, value] : spec.engine.variables) {
    if (!value.starts_with('/') || (name == "PYTHONPATH" && spec.engine.is_python())) continue;
    std::vector<std::string> paths = split(value, ':');
    for (std::string& path : paths)
      if (path.starts_with('/')) path = workspace.locate("", path);
    if (paths != split(value, ':')) value = join(paths, ":");
  }
}

Plan plan_side(const Suite& suite, const Options& flags, const Workspace* workspace) {
  std::optional<PathRedirect> redirect;
  std::optional<AskingPlace> asking;
  if (workspace != nullptr) {
    redirect.emplace(std::bind_front(&Workspace::locate, workspace));
    asking.emplace(workspace->place());
  }
  Options defaults;
  defaults.add({.key = "budget"}, {fmt::to_string(kDefaultExperimentBudgetS)});
  Plan plan = suite.plan(flags, defaults, {.has_small_batches = true}).plan;
  for (CaseSpec& spec : plan.cases) spec.layout.scatters_heap = true;
  if (workspace == nullptr) return plan;
  for (CaseSpec& spec : plan.cases) move_to_workspace(spec, *workspace);
  if (!workspace->commit().empty())
    plan.labels.insert({{"commit", workspace->commit()}, {"branch", {}}, {"dirty", false}});
  return plan;
}

}  // namespace

Options side_options(const Suite& suite, const Options& shared, std::size_t side) {
  const Value* line = shared.find(kSideNames.at(side));
  Options own = line == nullptr ? Options{} : parse_flag_line(suite.options, *line);
  for (const OptionSpec& spec : specs_with(suite.options, kForOutput)) {
    if (const Value* value = own.find(spec.key))
      value->fail("is for the whole comparison; move it out of --control or --treatment");
  }
  return own;
}

std::shared_ptr<const Workspace> workspace_of(const Repository& repository,
                                              const std::string& commit, const Options& options) {
  const fs::path results = options.text("results").value_or(kDefaultResultsRoot);
  const Value* timeout = options.find("timeout");
  return std::make_shared<Workspace>(
      repository,
      Checkout::Recipe{commit, options.text("build").value_or(""), own_folders(results),
                       options.text("python").value_or(""),
                       timeout == nullptr ? std::nullopt : std::optional(timeout->as_seconds())},
      options.is_on("in_place"));
}

AbPlan plan_ab(const Suite& suite, const Options& options, const SideWorkspaces& workspaces) {
  AbPlan plan{.policy = read_policy(options),
              .bisect = options.is_on("bisect"),
              .outputs = options.is_on("require_same_output") ? OutputRule::kRequireSame
                                                              : OutputRule::kWarn,
              .forking = {.is_allowed = !options.is_on("no_fork")}};
  if (plan.bisect) {  // a policy's thresholds say what matters, not what is being sought
    plan.policy.thresholds.clear();
    if (options.find("threshold") == nullptr) plan.policy.threshold.reset();
  }
  if (const Value* total = options.find("total_budget")) {
    if (options.find("budget") != nullptr)
      total->fail("takes the place of --budget; give one of them");
    plan.total_budget_s = total->as_seconds();
  }
  plan.blocks = read_blocks(options);
  add_counted(plan.counted, options);
  std::array<Options, 2> flags;
  bool batches_were_lowered = false;
  plan.may_extend = !plan.total_budget_s;
  plan.is_narrowed = plan.policy.subset;
  for (const std::size_t index : kSides) {
    const std::string name = kSideNames.at(index);
    const Options own = side_options(suite, options, index);
    add_counted(plan.counted, own);
    flags.at(index) = options.overridden_by(own);
    flags.at(index).remove("metrics");
    AbSide& side = plan.sides.at(index);
    side.label = options.text(name + "_label").value_or("");
    side.flags = without_secrets(options.text(name).value_or(""));
    side.workspace = workspaces.at(index);
    try {
      side.plan = plan_side(suite, flags.at(index), side.workspace.get());
      batches_were_lowered = batches_were_lowered || has_lowered_batch(side.plan);
      plan.may_extend = plan.may_extend && has_default_budget(side.plan, flags.at(index));
      plan.is_narrowed =
          plan.is_narrowed || narrows_cases(flag_words(suite.options, flags.at(index)));
    } catch (const InputError& error) {
      if (!side.workspace || side.workspace->commit().empty()) throw;
      throw InputError("at commit {}: {} (a file that git does not track would serve every commit)",
                       short_hash(side.workspace->commit()), error.what());
    }
  }
  if (batches_were_lowered)
    plan.notes.emplace_back(
        "Built-in models run at batch 1, for more pairs in the time; -b sets another.");
  // Two models that the user named, or two sizes, are not expected to agree.
  const OptionSpecs of_work = specs_with(suite.options, kChoosesWork);
  const bool should_agree =
      flag_words(of_work, flags[kControl]) == flag_words(of_work, flags[kTreatment]);
  // PyTorch keeps one build for each name of an extension, and the sides may have other sources.
  for (CaseSpec& spec : plan.sides[kTreatment].plan.cases) {
    const CaseSpec& control = plan.sides[kControl].plan.cases.front();
    if (spec.engine.is_python() &&
        (!should_agree || spec.engine.variables != control.engine.variables))
      spec.layout.side_variables.emplace("TORCH_EXTENSIONS_DIR", cache_folder() / "extensions");
  }
  if (!should_agree) ignore_outputs_unless_required(plan);
  require_measurable(suite, plan);
  const CaseGroups cases{&plan.sides[kControl].plan.cases, &plan.sides[kTreatment].plan.cases};
  bind_threads(cases, options);
  plan.may_steady_heap = may_steady_heaps(cases, options);
  return plan;
}

}  // namespace userbench
