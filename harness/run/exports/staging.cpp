#include "run/exports/staging.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/machine/cpu_limits.hpp"
#include "os/machine/machine.hpp"
#include "os/memory/memory.hpp"
#include "run/planning/resolver.hpp"
#include "run/workers/remote_worker.hpp"

namespace userbench {
namespace {

using Kind = Engine::Kind;

/// Replaces the model of a case, step by step, with the files that engines make of it.
class Stager {
 public:
  Stager(CaseSpec spec, fs::path log, const CaseDeadline& deadline)
      : spec_(std::move(spec)),
        model_(*spec_.subject.model),
        is_exported_(spec_.is_exported()),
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

  /// Does what comes before the export, and returns its order if the case needs one.
  std::optional<ExportOrder> prepare_export() {
    if (spec_.engine.is_python() && model_.is_built_in()) use_python_version();
    const bool converts_file =
        spec_.engine.kind == Kind::kOnnxRuntime && spec_.settings.names_lower_precision();
    if (!is_exported_ && !converts_file) return std::nullopt;
    if (spec_.settings.trains())
      throw Unsupported("an exported model cannot train; use the backend eager or compile");
    return ExportOrder{spec_, log_};
  }

  void use_export(const ExportOrder& order) {
    const CachedExport& made = keep(export_from_python(order, deadline_));
    if (model_.file.empty()) {
      model_ = {.plugins = model_.plugins};
      use_inputs_of(made);
    }
    model_.file = made.folder / made.files.file;
    spec_.settings = settings_after_export(spec_.settings);
    staged_.notes.push_back(fmt::format("{}{}, which took {:.1f} s to export.", kExportNoteStart,
                                        model_.file, made.seconds));
    staged_.is_exported = true;
  }

  [[nodiscard]] const CaseSpec& spec() const { return spec_; }

  Staged finish() {
    staged_.compile_s = seconds_compiled_ahead(spec_);
    staged_.request = spec_.load_request();
    return std::move(staged_);
  }

 private:
  const CachedExport& save_tensors(const CaseSpec& spec) {
    const Launch launch = helper_launch(spec, Kind::kLibtorch);
    spec.engine.bundled(Kind::kLibtorch).require_installed("a saved input of an ONNX file");
    const std::string key =
        dump_line({spec.workload(), spec.settings.batch_size, launch.variables,
                   file_stamp(launch.command.front()), describe_machine().at("cpu_isa")});
    if (std::optional<CachedExport> cached = find_export(key)) return keep(std::move(*cached));
    ExportDraft draft;
    RemoteWorker worker(launch, log_, deadline_);
    return keep(draft.keep_as(key, worker.export_files({spec.load_request(), draft.folder()})));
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
  bool is_exported_;
  fs::path log_;
  CaseDeadline deadline_;
  Staged staged_;
};

bool is_staged(const CaseSpec& spec) { return spec.subject.model && spec.engine.worker.empty(); }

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
  if (!is_staged(spec)) return {spec.load_request()};
  Stager stager(spec, log, deadline);
  if (const std::optional<ExportOrder> order = stager.prepare_export()) stager.use_export(*order);
  if (spec.engine.kind == Kind::kOnnxRuntime && !spec.engine.has_stand_in)
    stager.rewrite_saved_inputs();
  return stager.finish();
}

bool is_prepared_ahead(const CaseSpec& spec) {
  return spec.is_exported() || spec.settings.backend == kCompileBackend;
}

void export_ahead(const std::vector<ExportOrder>& cases, std::int64_t model_bytes,
                  const CaseDeadline& deadline, ForkPool* pool) {
  // An exporter holds the model, its graph and its file.
  constexpr std::int64_t kCopiesOfModel = 4;
  const std::int64_t fitting = available_memory_bytes().value_or(0) /
                               std::max<std::int64_t>(1, kCopiesOfModel * model_bytes);
  const auto at_once = std::min<std::int64_t>(read_cpu_limits().usable_threads(), fitting);
  if (at_once < 2) return;
  std::vector<ExportOrder> orders;
  for (const auto& [spec, log] : cases) {
    // On a GPU a compiler times its kernels, and must be alone.
    if (spec.refusal || !is_staged(spec) || spec.settings.is_on_gpu()) continue;
    outcome_of([&] {
      Stager stager(spec, log, deadline);
      if (const std::optional<ExportOrder> order = stager.prepare_export()) {
        orders.push_back(*order);
      } else if (spec.settings.backend == kCompileBackend) {
        orders.push_back({stager.spec(), log});
      }
    });
  }
  export_together(orders, static_cast<std::size_t>(at_once), deadline, pool);
}

std::vector<LayerError> find_layer_errors(const CaseSpec& spec, const fs::path& log,
                                          const CaseDeadline& deadline) {
  if (!has_python_code(spec))
    throw Unsupported(
        "the error of each layer can be measured only for a model that has Python code");
  CaseSpec eager = spec;
  eager.settings.backend.clear();
  eager.layout.binds_threads = false;
  eager.engine = spec.engine.bundled(Kind::kPython);
  const Staged staged = stage(eager, log, deadline);
  return RemoteWorker(helper_launch(eager, Kind::kPython), log, deadline)
      .layer_errors(staged.request);
}

}  // namespace userbench
