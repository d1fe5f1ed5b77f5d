#pragma once

#include "run/exports/python_exports.hpp"

// Some cases need files from one engine before another can load them: a Python model's export, a
// built-in model's weights for its Python version, or an ONNX file in another precision.
namespace userbench {

/// The note that names the cache's file starts so.
inline constexpr std::string_view kExportNoteStart = "It ran as ";

/// A case that its runner can load.
struct Staged {
  LoadRequest request;
  std::vector<CachedExport> exports;
  std::vector<std::string> notes;
  /// The model ran as the last of the exports.
  bool is_exported = false;
  /// How long it took to load and compile, if that was done ahead.
  std::optional<double> compile_s;

  /// Returns what the runner said as it loaded, with what the files no longer tell.
  [[nodiscard]] Loaded completed(Loaded loaded) const;
  /// Returns how long its exports took when they were made.
  [[nodiscard]] double export_s() const;
};

/// Makes the files that the case needs, or finds them in the cache. It throws as a worker does.
Staged stage(const CaseSpec& spec, const fs::path& log, const CaseDeadline& deadline);

/// Whether the case is exported or compiled, which export_ahead() can do.
bool is_prepared_ahead(const CaseSpec& spec);

/// Makes the exports of these cases and compiles them side by side, as far as there are cores and
/// memory for processes of `model_bytes`, so that stage() finds them ready. `pool` may be null.
void export_ahead(const std::vector<ExportOrder>& cases, std::int64_t model_bytes,
                  const CaseDeadline& deadline, ForkPool* pool);

/// Returns the layers whose lower precision adds error to the case's output, with the worst first.
/// Throws Unsupported unless the model has Python code.
std::vector<LayerError> find_layer_errors(const CaseSpec& spec, const fs::path& log,
                                          const CaseDeadline& deadline);

}  // namespace userbench
