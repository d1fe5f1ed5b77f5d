#pragma once

#include <span>

#include "run/case_spec.hpp"
#include "run/case_stop.hpp"
#include "run/exports/export_cache.hpp"
#include "run/workers/fork_pool.hpp"

// A draft takes loading the model, so each export is looked for once in a command.
namespace userbench {

/// A case whose model the Python engine is to export, and where that engine's output goes.
struct ExportOrder {
  CaseSpec spec;
  fs::path log;
};

/// Returns how to start an engine that prepares files for the case.
Launch helper_launch(const CaseSpec& spec, Engine::Kind kind);

/// Returns the settings that are left to apply to an export as it runs.
Settings settings_after_export(const Settings& settings);

/// Makes the export, or finds it in the cache. It throws as a worker does.
CachedExport export_from_python(const ExportOrder& order, const CaseDeadline& deadline);

/// Does that for `at_once` of the orders at a time, in copies of the pool's processes if there is
/// one. An order for torch.compile takes one step, which fills the compiler's cache. An export that
/// fails is left for export_from_python(), which has the machine to itself.
void export_together(std::span<const ExportOrder> orders, std::size_t at_once,
                     const CaseDeadline& deadline, ForkPool* pool);

/// Returns how long the case took to load and compile, if export_together() had it do so.
std::optional<double> seconds_compiled_ahead(const CaseSpec& spec);

}  // namespace userbench
