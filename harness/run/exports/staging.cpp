#include "run/exports/staging.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/machine/machine.hpp"
#include "os/process/pauses.hpp"
#include "run/planning/resolver.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {
namespace {

using Kind = Engine::Kind;

/// These settings apply as an export runs, and so one export serves all their values.
constexpr std::array kSettingsOfRunning{"model",          "threads", "allocator",
                                        "cores",          "engine",  "instances",
                                        "inference_mode", "no_ofi",  "fuser"};
/// These are fixed once a model has been exported.
constexpr std::array kSettingsOfExporting{"precision", "channels_last", kKeptLayers};

Settings without(const Settings& settings, const auto& keys) {
  Fields values = settings.saved();
  for (const auto& key : keys) values.erase(key);
  return Settings::from_saved(values);
}

Launch helper_launch(const CaseSpec& spec, Kind kind) {
  return {.command = spec.engine.bundled(kind).command(),
          .variables = spec.own_variables(),
          .workspace = spec.layout.workspace,
          .side_variables = spec.layout.side_variables};
}

/// Replaces the model of a case, step by step, with the files that engines make of it.
class Stager {
 public:
  Stager(CaseSpec spec, fs::path log, const CaseDeadline& deadline)
      : spec_(std::move(spec)),
        model_(*spec_.subject.model),
        log_(std::move(log)),
        deadline_(deadline) {}

  void use_python_version() {
    const std::optional<std::string> name = python_version_name(model_);
    if (!name)
      throw Unsupported(spec_.subject.name + " has no Python version, which these settings need");
    spec_.settings.model = *name;
    if (!model_.weights.empty() || !InstalledEngines::here().libtorch) return;
    CaseSpec plain = spec_;
    plain.settings = {};
    const CachedExport& weights = save_tensors(plain);
    model_.weights = weights.folder / weights.files.file;
    staged_.notes.emplace_back(
        "Its Python version ran, with the built-in model's weights and inputs.");
  }

  void rewrite_saved_inputs() {
    bool has_saved = false;
    for_each_input(model_.inputs,
                   [&](const InputSpec& input) { has_saved |= !input.file.empty(); });
    if (has_saved) use_inputs_of(save_tensors(spec_));
  }

  void export_from_python() {
    if (spec_.settings.trains())
      throw Unsupported("an exported model cannot train; use the backend eager or compile");
    const Launch launch = helper_launch(spec_, Kind::kPython);
    const Json target{without(without(spec_.settings, kSettingsOfRunning), spec_.keys_of_running),
                      spec_.instrumented, describe_machine().at("cpu_isa")};
    // A draft takes loading the model, so one serves all the processes of a command.
    static std::map<std::string, CachedExport> known;
    const std::string model = identity(spec_, launch) + dump_line(target);
    if (!known.contains(model)) known.emplace(model, export_as(target, launch));
    const CachedExport& made = keep(known.at(model));
    if (model_.file.empty()) {
      model_ = {.plugins = model_.plugins};
      use_inputs_of(made);
    }
    model_.file = made.folder / made.files.file;
    // TF32 is a mode of the process, and no part of a file.
    const bool uses_tf32 = spec_.settings.precision == "tf32";
    spec_.settings = without(spec_.settings, kSettingsOfExporting);
    if (uses_tf32) spec_.settings.precision = "tf32";
    staged_.notes.push_back(fmt::format("{}{}, which took {:.1f} s to export.", kExportNoteStart,
                                        model_.file, made.seconds));
    staged_.is_exported = true;
  }

  Staged finish() {
    staged_.request = spec_.load_request();
    return std::move(staged_);
  }

 private:
  /// Files count by their content, and a Python model's sources by where they are.
  static std::string identity(const CaseSpec& spec, const Launch& launch) {
    return dump_line({spec.workload(), spec.subject.model->source, spec.settings.batch_size,
                      launch.command, launch.variables, launch.workspace, launch.side_variables});
  }

  /// The key is what the exporter made of the model, so nothing that went into that is missed.
  CachedExport export_as(const Json& target, const Launch& launch) {
    ExportDraft draft;
    RemoteWorker python(launch, log_, deadline_);
    const ExportRequest request{spec_.load_request(), draft.folder()};
    const std::string what =
        printable(fmt::format("{} for {}", spec_.subject.name, describe_target()));
    const Stopwatch watch;
    const Export begun = python.draft_export(request);
    // A graph only names the user's own operators, whose code a compiler may then take in.
    const std::string key = dump_line({begun.fingerprint, target, begun.loaded.settings,
                                       spec_.workload(begun.loaded.sources.hashes)});
    CachedExport made = draft.keep_as(key, [&] {
      print_note("Exporting {} ...", what);
      Export files = python.export_files(request);
      print_note("Exported {} in {:.1f} s", what, watch.seconds());
      return files;
    });
    made.files.fingerprint = begun.fingerprint;
    made.files.loaded.sources = begun.loaded.sources;
    made.files.loaded.packages = begun.loaded.packages;
    return made;
  }

  [[nodiscard]] std::string describe_target() const {
    const Settings& settings = spec_.settings;
    return settings.backend + (settings.names_lower_precision() ? " in " + settings.precision : "");
  }

  const CachedExport& save_tensors(const CaseSpec& spec) {
    const Launch launch = helper_launch(spec, Kind::kLibtorch);
    spec.engine.bundled(Kind::kLibtorch).require_installed("a saved input of an ONNX file");
    ExportDraft draft;
    const std::string key =
        dump_line({spec.workload(), spec.settings.batch_size, launch.variables,
                   file_stamp(launch.command.front()), describe_machine().at("cpu_isa")});
    return keep(draft.keep_as(key, [&] {
      return RemoteWorker(launch, log_, deadline_)
          .export_files({spec.load_request(), draft.folder()});
    }));
  }

  void use_inputs_of(const CachedExport& made) {
    model_.inputs = mapped(made.files.inputs, [&](const std::string& name) {
      return InputSpec{.file = made.folder / name};
    });
  }

  const CachedExport& keep(CachedExport made) {
    return staged_.exports.emplace_back(std::move(made));
  }

  CaseSpec spec_;
  ModelDefinition& model_;
  fs::path log_;
  CaseDeadline deadline_;
  Staged staged_;
};

}  // namespace

Loaded Staged::completed(Loaded loaded) const {
  for (const CachedExport& made : exports) {
    Loaded origin = made.files.loaded;
    if (origin.parameters) loaded.parameters = origin.parameters;
    // What a file's inputs suggest of a model that brought its own is only a guess.
    if (!origin.settings.empty()) loaded.settings = origin.settings;
    // What the runner reads of an export is our own file.
    if (!made.files.fingerprint.empty()) {
      loaded.sources = origin.sources;
      loaded.packages = origin.packages;
    }
    loaded.notes += origin.notes;
  }
  loaded.notes += notes;
  return loaded;
}

double Staged::export_s() const {
  double seconds = 0;
  for (const CachedExport& made : exports) seconds += made.seconds;
  return seconds;
}

Staged stage(const CaseSpec& spec, const fs::path& log, const CaseDeadline& deadline) {
  if (spec.refusal) throw Unsupported(spec.refusal->text());
  if (spec.is_command() && !spec.layout.workspace && !spec.layout.runs_in_place)
    throw Unsupported("a command has no workspace here; give --in-place to run it in your folder");
  if (!spec.subject.model || !spec.engine.worker.empty()) return {spec.load_request()};
  Stager stager(spec, log, deadline);
  if (spec.engine.is_python() && spec.subject.model->is_built_in()) stager.use_python_version();
  const bool is_onnx_file = spec.engine.kind == Kind::kOnnxRuntime;
  if (spec.is_exported() || (is_onnx_file && spec.settings.names_lower_precision()))
    stager.export_from_python();
  if (is_onnx_file && !spec.engine.has_stand_in) stager.rewrite_saved_inputs();
  return stager.finish();
}

std::vector<LayerError> find_layer_errors(const CaseSpec& spec, const fs::path& log,
                                          const CaseDeadline& deadline) {
  if (!has_python_code(spec))
    throw Unsupported(
        "the error of each layer can be measured only for a model that has Python code");
  CaseSpec eager = spec;
  eager.settings.backend.clear();
  eager.engine = spec.engine.bundled(Kind::kPython);
  const Staged staged = stage(eager, log, deadline);
  return RemoteWorker(helper_launch(eager, Kind::kPython), log, deadline)
      .layer_errors(staged.request);
}

}  // namespace userbench
