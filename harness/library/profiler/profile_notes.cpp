#include "library/profiler/profile_notes.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace userbench {
namespace {

bool has_row(const Profile& profile, std::string_view part) {
  return std::ranges::any_of(profile.rows, [&](const ProfileRow& row) {
    return row.name.find(part) != std::string::npos;
  });
}

std::string eager_note(const RecordOptions& options, const EventSource::Findings& findings) {
  if (options.kineto) return "Kineto sees only the modules that open a userbench::ModuleScope.";
  if (findings.has_module_scopes) return "";
  return "An operator counts under a module only if it reads that module's weights; a "
         "userbench::ModuleScope in each forward makes this exact.";
}

std::string script_note(const Profile& profile, const RecordOptions& options,
                        const EventSource::Findings& findings) {
  std::vector<std::string> sentences;
  if (findings.has_guessed_modules)
    sentences.emplace_back(
        "TorchScript does not tell equal entries of two ModuleLists apart, so some operators went "
        "to the nearer one.");
  if (has_row(profile, "DifferentiableGraphBackward")) {
    sentences.emplace_back(
        "TorchScript merged some backward work into nodes that are in no module; 'run --group-by "
        "module' keeps it apart.");
  } else if (options.by_module && has_row(profile, "AccumulateGrad")) {
    sentences.emplace_back(
        "These steps ran TorchScript's graph unoptimised, to keep each module's backward apart; "
        "the timed steps did not.");
  }
  return join(sentences, " ");
}

}  // namespace

void add_notes(Profile& profile, const RecordOptions& options, const ModelMap& model,
               const EventSource::Findings& findings) {
  profile.unknown_module = model.unknown_module;
  if (model.modules.size() > 0 && !model.marks_kernels) {
    profile.module_note =
        model.is_scripted ? script_note(profile, options, findings) : eager_note(options, findings);
  } else if (model.unknown_module.empty()) {
    profile.module_note = model.module_note;
  }
  const auto note_if = [&](bool holds, const std::string& note) {
    if (holds) profile.notes.push_back(note);
  };
  note_if(model.frames_of_handle != nullptr, "Clock: wall time");
  note_if(!model.unknown_module.empty(), model.module_note);
  note_if(model.is_scripted && has_row(profile, "aten::to_mkldnn"),
          "After optimize_for_inference, convolutions have no rows or FLOPs, and count as "
          "forward's own time; --no-ofi shows them.");
  note_if(options.kineto && options.stack_depth > 0 && !model.is_scripted,
          "Kineto records no C++ stacks; the native profiler does.");
  note_if(options.kineto && options.memory, "With memory, Kineto sees one thread only.");
  note_if(options.memory && model.weights.empty(),
          "The peak leaves out any weights, as the profiler cannot see them.");
}

}  // namespace userbench
