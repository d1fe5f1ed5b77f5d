#include "studies/ab/loaded_code.hpp"

#include "analysis/compare/differences.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "present/comparison/wording.hpp"

namespace userbench {
namespace {

/// Returns the real paths of the files that decide what a side runs.
std::vector<fs::path> loaded_files(const Experiment& experiment, std::size_t side) {
  const CaseSpec& spec = experiment.spec(side);
  std::vector<std::string> files = experiment.loaded(side).sources;
  files.push_back(spec.engine.worker);
  for (const Flag& flag : spec.subject.flags)
    if (flag.value && fs::is_regular_file(*flag.value)) files.push_back(*flag.value);
  if (const std::optional<ModelDefinition>& model = spec.subject.model) {
    files += model->plugins;
    files.push_back(model->file);
  }
  std::erase(files, "");
  return mapped(files,
                [](const std::string& file) { return fs::weakly_canonical(fs::absolute(file)); });
}

/// Maps each of a side's files, by its path in the repository, to a hash of its content.
std::map<std::string, std::string> contents(const Experiment& experiment, std::size_t side,
                                            const fs::path& repository) {
  const std::optional<CheckoutPlace>& place = experiment.spec(side).layout.checkout;
  std::map<std::string, std::string> hashes;
  for (const fs::path& file : loaded_files(experiment, side)) {
    std::optional<fs::path> name = place ? relative_inside(file, place->checkout) : std::nullopt;
    if (!name) name = relative_inside(file, repository);
    hashes[name.value_or(file)] = stable_hash(try_read_file(file).value_or(""));
  }
  return hashes;
}

/// Whether the sides are set up alike, apart from where their Python code comes from.
bool are_alike(const Experiment& experiment) {
  std::array engines{experiment.spec(kControl).engine, experiment.spec(kTreatment).engine};
  for (Engine& engine : engines) engine.variables.erase("PYTHONPATH");
  return engines[0].variables == engines[1].variables && engines[0].python == engines[1].python &&
         experiment.facts(kControl) == experiment.facts(kTreatment) &&
         environment_differences(experiment.environment(kControl),
                                 experiment.environment(kTreatment))
             .empty();
}

CodeCheck check_revisions(const Experiment& experiment, const Checkout& control) {
  const CheckoutPlace& base = control.place();
  std::array hashes{contents(experiment, kControl, base.repository),
                    contents(experiment, kTreatment, base.repository)};
  std::set<std::string> changed;
  for (const std::size_t side : kSides) {
    for (const auto& [name, hash] : hashes.at(side))
      if (!hashes.at(1 - side).contains(name) || hashes.at(1 - side).at(name) != hash)
        changed.insert(name);
  }
  std::set<std::string> shared;
  for (const auto& [name, hash] : hashes[kControl])
    if (control.is_borrowed(name)) shared.insert(name);
  CodeCheck check;
  if (!changed.empty())
    check.notes.push_back("the sides loaded different code in " +
                          list_briefly({changed.begin(), changed.end()}));
  if (!shared.empty()) {
    check.notes.push_back(
        fmt::format("git does not track {}, so the control ran the working tree's; if it is built, "
                    "give --build",
                    list_briefly({shared.begin(), shared.end()})));
  }
  if (changed.empty() && are_alike(experiment)) {
    check.warning =
        "both sides loaded the same code, so this says nothing about what else differs between the "
        "revisions; check that the model comes from the repository";
  }
  return check;
}

}  // namespace

CodeCheck check_loaded_code(const Experiment& experiment, const AbPlan& plan) {
  if (experiment.samples() == 0) return {};
  if (plan.sides[kControl].checkout)
    return check_revisions(experiment, *plan.sides[kControl].checkout);
  const Engine& control = experiment.spec(kControl).engine;
  const Engine& treatment = experiment.spec(kTreatment).engine;
  if (control.worker != treatment.worker || !are_alike(experiment)) return {};
  if (field<std::string>(plan.sides[kControl].plan.labels, "commit") !=
      field<std::string>(plan.sides[kTreatment].plan.labels, "commit")) {
    return {.warning =
                "both sides loaded the same code, as --commit only labels a result; to compare two "
                "revisions, use --base REV and --head REV"};
  }
  if (control.variables == treatment.variables) return {};
  return {.warning =
              "both sides loaded the same code, although their PYTHONPATH differs; name the "
              "model as MODULE:NAME so that the path decides, or use --base REV"};
}

}  // namespace userbench
