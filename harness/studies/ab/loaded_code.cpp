#include "studies/ab/loaded_code.hpp"

#include "analysis/compare/differences.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"
#include "present/comparison/wording.hpp"
#include "run/commands/relay.hpp"

namespace userbench {
namespace {

/// Maps each file that decides what a side runs, by its path in the repository, to its hash.
FileHashes contents(const Experiment& experiment, std::size_t side) {
  const CaseSpec& spec = experiment.spec(side);
  FileHashes loaded = experiment.tally().facts(side).inputs();
  std::error_code is_no_path;
  for (const Flag& flag : spec.subject.flags)
    if (flag.value && fs::is_regular_file(*flag.value, is_no_path))
      loaded.emplace(fs::absolute(*flag.value).lexically_normal(), content_hash(*flag.value));
  const WorkspacePlace place = spec.layout.workspace.value_or(WorkspacePlace{});
  FileHashes hashes;
  for (const auto& [file, hash] : loaded) {
    std::optional<fs::path> name = relative_inside(file, place.tree);
    if (!name) name = relative_inside(file, place.repository);
    hashes[name.value_or(file)] = hash;
  }
  return hashes;
}

/// Whether the sides are set up alike, apart from where their Python code comes from.
bool are_alike(const Experiment& experiment) {
  std::array environments{experiment.environment(kControl), experiment.environment(kTreatment)};
  for (Fields& environment : environments)
    environment.erase(std::string(kVariableKeyStart) + "PYTHONPATH");
  return experiment.spec(kControl).engine.python == experiment.spec(kTreatment).engine.python &&
         experiment.facts(kControl) == experiment.facts(kTreatment) &&
         environment_differences(environments[kControl], environments[kTreatment]).empty();
}

CodeCheck check_revisions(const Experiment& experiment, const Workspace& control) {
  std::array hashes{contents(experiment, kControl), contents(experiment, kTreatment)};
  std::set<std::string> changed;
  for (const std::size_t side : kSides) {
    for (const auto& [name, hash] : hashes.at(side))
      if (!hashes.at(1 - side).contains(name) || hashes.at(1 - side).at(name) != hash)
        changed.insert(name);
  }
  std::vector<std::string> shared;
  for (const auto& [name, hash] : hashes[kControl])
    if (control.is_borrowed(name)) shared.push_back(name);
  // What git ignores may be private. But a model or a library may have been made by the other side.
  const std::vector<std::string> public_files = control.repository().without_ignored(shared);
  std::erase_if(shared, [&](const std::string& name) {
    return !has_item(public_files, name) && !format_of(name) && !name.ends_with(".so");
  });
  CodeCheck check;
  if (!changed.empty())
    check.notes.push_back("the sides loaded different code in " +
                          list_briefly({changed.begin(), changed.end()}));
  if (!shared.empty()) {
    check.notes.push_back(fmt::format(
        "git does not track {}, so the control ran the working tree's", list_briefly(shared)));
  }
  if (!changed.empty() || !are_alike(experiment)) return check;
  check.warning =
      field<std::string>(experiment.facts(kControl), kStepSetting) == kProcessStep
          ? "the command names the same program on both sides, and what else it reads is not seen; "
            "if each revision must build it, give --build"
          : "both sides loaded the same code, so this says nothing about what else differs between "
            "the revisions";
  return check;
}

}  // namespace

CodeCheck check_loaded_code(const Experiment& experiment, const AbPlan& plan) {
  if (experiment.samples() == 0) return {};
  if (plan.sides[kControl].workspace)
    return check_revisions(experiment, *plan.sides[kControl].workspace);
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
