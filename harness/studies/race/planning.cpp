#include "studies/race/planning.hpp"

#include "base/text.hpp"
#include "os/machine/machine.hpp"
#include "run/options/profile_options.hpp"
#include "run/options/variant_options.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/luck.hpp"

namespace userbench {
namespace {

constexpr double kDefaultRaceBudgetS = 40;
constexpr int kDefaultLayerRows = 30;
/// All the entries that are left have a process alive at once.
constexpr std::size_t kMostEntries = 64;

/// Among those of userbench's own engines, the backends that are quickest to prepare come first.
std::vector<std::string> every_backend(const Engine& engine) {
  if (engine.worker.empty())
    return {kEagerBackend, "onnxruntime", "torchscript", kCompileBackend, "aoti"};
  std::vector<std::string> backends{kEagerBackend};
  return backends += offered_values(engine, "backend");
}

/// Emulated 16-bit arithmetic is many times slower than fp32, and would take most of the race.
std::vector<std::string> native_precisions(const Engine& engine, std::vector<std::string>& notes) {
  const std::string extensions = to_text(describe_machine().at("cpu_isa"));
  std::vector<std::string> native{kFullPrecision};
  std::vector<std::string> emulated;
  for (const std::string lower : {kQuantizedPrecision, "bf16", "fp16"}) {
    if (!engine.worker.empty() && !has_item(offered_values(engine, "precision"), lower)) continue;
    const bool is_native =
        lower == kQuantizedPrecision || extensions.find(lower) != std::string::npos;
    (is_native ? native : emulated).push_back(lower);
  }
  if (!emulated.empty()) {
    notes.push_back(
        fmt::format("This CPU has no instructions for {}; --precision {} tries that all the same.",
                    join(emulated, " or "), join(emulated, ",")));
  }
  return native;
}

/// One of the two settings that a race lists by itself unless the user does.
struct Axis {
  std::string key;
  std::vector<std::string> wanted;
  bool is_given = false;

  /// The reference's values come first, whether or not they are wanted.
  void list_in(Options& flags, std::vector<std::string> words) const {
    const OptionSpec spec{.key = key, .kind = kList};
    flags.remove(key);
    words += wanted;
    for (std::set<std::string> seen; const std::string& word : words)
      if (seen.insert(word).second) flags.add(spec, {word, spec.flag()});
    flags.mark_listed(key);
  }
};

Axis read_axis(const std::string& key, const Options& options, const auto& usual) {
  if (options.find(key) == nullptr) return {key, usual()};
  return {key,
          mapped(options.all(key), [](const Value& value) { return lowercase(trim(value.text)); }),
          true};
}

std::string backend_of(const CaseSpec& spec) {
  return spec.settings.backend.empty() ? kEagerBackend : spec.settings.backend;
}

void require_one_workload(const Options& options) {
  if (options.find("model") == nullptr && options.find("config") == nullptr)
    throw InputError("name the model to race, as in 'userbench race --model net.py:make'");
  const auto refuse = [](const Value& value) {
    value.fail("the entries of a race must do the same work, so give one value");
  };
  for (const char* key : {"test", "batch_size"})
    if (options.all(key).size() > 1) refuse(*options.find(key));
  for (const Value& size : options.all("dim"))
    if (Value{size.as_assignment().second}.as_list().size() > 1) refuse(size);
}

/// Plans every backend and precision that is wanted, after the reference: the first model as it is,
/// in fp32.
Plan plan_variants(const Suite& suite, Options flags, const Options& defaults,
                   std::vector<std::string>& notes) {
  require_one_workload(flags);
  // In a list, a combination that cannot run is no error.
  if (flags.find("backend") != nullptr) flags.mark_listed("backend");
  const Suite::Planned given = suite.plan(flags, defaults);
  require_one_workload(given.options);
  const Engine& engine = given.plan.cases.front().engine;
  const Axis backends = read_axis("backend", given.options, [&] { return every_backend(engine); });
  const Axis precisions =
      read_axis("precision", given.options, [&] { return native_precisions(engine, notes); });
  const std::string own = own_backend(*given.plan.cases.front().subject.model);
  backends.list_in(flags, {own});
  precisions.list_in(flags, {kFullPrecision});
  Plan plan = suite.plan(flags, defaults).plan;

  const auto reference = std::ranges::find(plan.cases, "", &CaseSpec::refusal);
  if (reference == plan.cases.end()) throw InputError(plan.cases.front().refusal);
  std::vector entries{*reference};
  for (const CaseSpec& spec : plan.cases) {
    const bool is_wanted = has_item(backends.wanted, backend_of(spec)) &&
                           has_item(precisions.wanted, spec.settings.precision);
    // Nobody needs to hear of a combination that they did not ask for, and that cannot run.
    const bool is_asked_for =
        (backends.is_given && !spec.settings.backend.empty() &&
         !spec.settings.names_lower_precision()) ||
        (precisions.is_given && (backends.is_given || backend_of(spec) == own));
    const bool repeats_own =
        spec.settings.backend.empty() && own_backend(*spec.subject.model) != kEagerBackend;
    if (&spec != &*reference && is_wanted && !repeats_own && (spec.refusal.empty() || is_asked_for))
      entries.push_back(spec);
  }
  plan.cases = std::move(entries);
  return plan;
}

}  // namespace

OptionSpecs race_options() {
  OptionSpecs specs{
      {"suite", 0, kSingle, kCommandLine, "NAME", "Race the cases of this suite (default: cpu)",
       "Racing"},
      {"tolerance", 0, kSingle, kCommandLine, "SHARE",
       "Let an entry win only if its output error is within this fraction of the largest fp32 "
       "output (default: 0.001)",
       "Racing"},
      {"group_by", 0, kSingle, kCommandLine, "module",
       "Also show each layer's time for every backend and precision in the race", "Racing"},
      {"rows", 0, kSingle, kCommandLine, "N",
       "Show this many layers with --group-by, or -1 for all (default: 30)", "Racing"},
      {"budget", 0, kSingle, kCommandLine, "SECONDS",
       "Keep measuring for up to this many seconds after every entry has been measured once "
       "(default: 40, or up to 120 while the best entry's lead is undecided)",
       "Measuring"},
      {"timeout", 0, kSingle, kCommandLine, "SECONDS",
       "Give up on an entry that takes this many seconds to export, to load or to answer (default: "
       "600)",
       "Measuring"}};
  return specs += luck_options();
}

OptionSpecs entry_options(const Suite& suite) {
  std::vector<std::string> left_out{"repeats",    "metrics",   "output_iter_metrics",
                                    "in_process", "accuracy",  "trace_harness",
                                    "reference",  "callgrind", "number"};
  for (const OptionSpecs& others : {race_options(), profile_options(), view_options()})
    left_out += mapped(others, &OptionSpec::key);
  OptionSpecs specs = suite.options;
  std::erase_if(specs, [&](const OptionSpec& spec) { return has_item(left_out, spec.key); });
  const std::map<std::string, std::string> helps{
      {"model",
       "Measure this model: a built-in one, a Python one such as net.py:make, a model YAML or an "
       "exported file"},
      {"backend",
       "Race these backends: eager, torchscript, compile, aoti or onnxruntime (default: all)"},
      {"precision",
       "Race these precisions: fp32, int8, bf16, fp16 or amp (default: those that this CPU has "
       "instructions for)"},
      {"batch_size",
       "Run every entry at this batch size (default: the model's own, or 1 for a built-in model)"},
      {"nwarmup", "Run this many warm-up steps in each worker before timing it (default: 3)"},
      {"niter", "Time this many steps in each worker (default: chosen from the time of a step)"}};
  for (OptionSpec& spec : specs)
    if (helps.contains(spec.key)) spec.help = helps.at(spec.key);
  return specs;
}

RacePlan plan_race(const Suite& suite, const Options& flags) {
  RacePlan plan;
  Options defaults;
  defaults.add({.key = kBuiltinBatchSize}, {"1"});
  const Options entries = flags.only(entry_options(suite));
  const bool has_backends = has_item(suite.options, "backend", &OptionSpec::key);
  if (!has_backends && has_item(suite.options, "precision", &OptionSpec::key) &&
      flags.find("precision") == nullptr) {
    const Engine engine = suite.plan(entries, defaults).plan.cases.front().engine;
    defaults.add({.key = "precision", .kind = kList},
                 {join(native_precisions(engine, plan.notes), ","), "--precision"});
  }
  plan.run = has_backends ? plan_variants(suite, entries, defaults, plan.notes)
                          : suite.plan(entries, defaults).plan;
  if (plan.run.cases.size() > kMostEntries)
    throw InputError("these flags give {} entries, and a race takes {}; shorten the lists",
                     plan.run.cases.size(), kMostEntries);
  bind_threads({&plan.run.cases}, flags);
  plan.run.suite = "race";
  plan.run.view = {.rows = flags.integer("rows", kAllRows, std::numeric_limits<int>::max())
                               .value_or(kDefaultLayerRows)};
  if (const Value* key = flags.find("group_by"))
    plan.run.view.group_by = key->as_choice("grouping", {"module"});
  const Value* tolerance = flags.find("tolerance");
  plan.tolerance = tolerance == nullptr ? kFloat32Tolerance : tolerance->as_fraction();
  plan.budget = Budget::of(flags, kDefaultRaceBudgetS);
  if (const Value* timeout = flags.find("timeout")) plan.patience_s = timeout->as_seconds();
  plan.may_fork = !flags.is_on("no_fork");
  return plan;
}

}  // namespace userbench
