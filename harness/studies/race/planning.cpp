#include "studies/race/planning.hpp"

#include "base/text.hpp"
#include "os/machine/machine.hpp"
#include "run/options/variant_options.hpp"
#include "run/planning/resolver.hpp"
#include "run/steps/outputs.hpp"
#include "studies/experiment/luck.hpp"

namespace userbench {
namespace {

constexpr double kDefaultRaceBudgetS = 40;
constexpr int kDefaultLayerRows = 30;
/// All the entries that are left have a process alive at once.
constexpr std::size_t kMostEntries = 64;

/// Among those of userbench's own engines, the backends that are quickest to prepare come first.
std::vector<std::string> every_backend(const CaseSpec& spec) {
  const Engine& engine = spec.engine;
  if (engine.worker.empty() && spec.settings.is_on_gpu())
    return {kEagerBackend, "cudagraph", "torchscript", kCompileBackend, "aoti"};
  if (engine.worker.empty())
    return {kEagerBackend, "onnxruntime", "torchscript", kCompileBackend, "aoti"};
  std::vector<std::string> backends{kEagerBackend};
  return backends += offered_values(engine, "backend");
}

/// Emulated 16-bit arithmetic is many times slower than fp32, and would take most of the race.
std::vector<std::string> native_precisions(const CaseSpec& spec, std::vector<std::string>& notes) {
  if (spec.settings.is_on_gpu()) return {kFullPrecision, "tf32", "bf16", "fp16"};
  const Engine& engine = spec.engine;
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

std::string backend_of(const CaseSpec& spec) {
  return spec.settings.backend.empty() ? kEagerBackend : spec.settings.backend;
}

std::string precision_of(const CaseSpec& spec) {
  return spec.settings.precision.empty() ? kFullPrecision : spec.settings.precision;
}

/// The reference's value comes first, whether or not it is wanted.
std::vector<std::string> values_after(const std::string& first,
                                      const std::vector<std::string>& wanted) {
  std::vector values{first};
  for (const std::string& value : wanted)
    if (!has_item(values, value)) values.push_back(value);
  return values;
}

/// Returns a copy of each case for each backend and precision, in place of its own.
std::vector<CaseSpec> in_each_variant(const std::vector<CaseSpec>& cases,
                                      const std::vector<std::string>& backends,
                                      const std::vector<std::string>& precisions) {
  std::vector<CaseSpec> all;
  for (std::set<std::string> seen; CaseSpec spec : cases) {
    spec.keys_in_id.insert({"backend", "precision"});
    spec.settings.backend = spec.settings.precision = "";
    if (!seen.insert(spec.id() + shell_text(spec.subject.flags)).second) continue;
    require_plannable(static_cast<double>(seen.size() * backends.size() * precisions.size()));
    for (const std::string& backend : backends) {
      for (const std::string& precision : precisions) {
        spec.settings.backend = backend == kEagerBackend ? "" : backend;
        spec.settings.precision = precision;
        all.push_back(resolve(spec));
      }
    }
  }
  return all;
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

/// Returns every backend and precision that is wanted, after the reference: the first model as it
/// is, in fp32.
std::vector<CaseSpec> entries_for(const std::vector<CaseSpec>& given, const Options& options,
                                  std::vector<std::string>& notes) {
  const bool names_backends = options.find("backend") != nullptr;
  const bool names_precisions = options.find("precision") != nullptr;
  const auto backends = names_backends ? mapped(given, backend_of) : every_backend(given.front());
  auto precisions =
      names_precisions ? mapped(given, precision_of) : native_precisions(given.front(), notes);
  if (!names_precisions && has_item(precisions, "bf16") &&
      has_item(offered_values(given.front().engine, "precision"), "amp_bf16"))
    precisions.emplace_back("amp_bf16");
  const std::string own = own_backend(*given.front().subject.model);
  std::vector<CaseSpec> all =
      in_each_variant(given, values_after(own, backends), values_after(kFullPrecision, precisions));
  select_cases(all, options);

  const auto reference =
      std::ranges::find_if(all, [](const CaseSpec& spec) { return !spec.refusal; });
  if (reference == all.end()) throw InputError(all.front().refusal.value_or(Refusal{}).text());
  std::vector entries{*reference};
  for (const CaseSpec& spec : all) {
    const bool is_wanted =
        has_item(backends, backend_of(spec)) && has_item(precisions, spec.settings.precision);
    // Nobody needs to hear of a combination that they did not ask for, and that cannot run.
    const bool is_asked_for = (names_backends && !spec.settings.backend.empty() &&
                               !spec.settings.names_lower_precision()) ||
                              (names_precisions && (names_backends || backend_of(spec) == own));
    const bool repeats_own =
        spec.settings.backend.empty() && own_backend(*spec.subject.model) != kEagerBackend;
    if (&spec != &*reference && is_wanted && !repeats_own && (!spec.refusal || is_asked_for))
      entries.push_back(spec);
  }
  return entries;
}

}  // namespace

OptionSpecs race_options() {
  OptionSpecs specs{
      {"suite", 0, kSingle, kCommandLine, "NAME", "Race the cases of this suite (default: cpu)",
       "Racing"},
      {"tolerance", 0, kSingle, kCommandLine, "SHARE",
       "Let an entry win only if its output error is within this fraction of the largest fp32 "
       "output (default: 0.001, or 0.005 on a GPU)",
       "Racing"},
      {"save", 0, kSingle, kCommandLine, "FILE",
       "Keep the file that the winner ran as, under this name and the ending of its format",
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
  const OptionSpecs specs =
      specs_without(suite.options, kForPlainRuns | kForAccuracy | kForCounting);
  const std::map<std::string, std::string> helps{
      {"model",
       "Measure this model: a built-in one, a Python one such as net.py:make, a model YAML or an "
       "exported file"},
      {"backend",
       "Race these backends: eager, torchscript, compile, aoti or onnxruntime (default: all)"},
      {"precision",
       "Race these precisions: fp32, int8, bf16, fp16 or amp_bf16 (default: those that this CPU "
       "has "
       "instructions for)"},
      {"batch_size",
       "Run every entry at this batch size (default: the model's own, or 1 for a built-in model)"},
      {"nwarmup", "Run this many warm-up steps in each worker before timing it (default: 3)"},
      {"niter", "Time this many steps in each worker (default: chosen from the time of a step)"}};
  return with_helps(specs_without(specs, race_options()), helps);
}

RacePlan plan_race(const Suite& suite, const Options& flags) {
  const auto offers = [&](const char* key) {
    // A script runs in a precision or on a backend only if the user lists it.
    return has_item(suite.options, key, &OptionSpec::key) && suite.name != "command";
  };
  const bool races_backends = offers("backend") && suite.name != "generate";
  if (races_backends) require_one_workload(flags);
  const Suite::Planned given = suite.plan_every_case(
      flags.only(entry_options(suite)), {},
      {.has_small_batches = true, .keeps_refusals = flags.find("backend") != nullptr});
  RacePlan plan;
  plan.run = given.plan;
  std::vector<CaseSpec>& cases = plan.run.cases;
  if (races_backends) {
    require_one_workload(given.options);
    cases = entries_for(cases, given.options, plan.notes);
  } else {
    if (offers("precision") && given.options.find("precision") == nullptr)
      cases = in_each_variant(cases, values_after(kEagerBackend, mapped(cases, backend_of)),
                              native_precisions(cases.front(), plan.notes));
    select_cases(cases, given.options);
  }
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
  plan.tolerance = tolerance == nullptr ? full_precision_tolerance(cases.front().settings)
                                        : tolerance->as_fraction();
  plan.accepts_other_outputs = cases.front().is_command() && tolerance == nullptr;
  plan.budget = Budget::of(flags, kDefaultRaceBudgetS);
  if (const Value* timeout = flags.find("timeout")) plan.patience_s = timeout->as_seconds();
  plan.saved_winner = flags.text("save").value_or("");
  plan.names_precisions = flags.find("precision") != nullptr;
  plan.may_fork = !flags.is_on("no_fork");
  return plan;
}

}  // namespace userbench
