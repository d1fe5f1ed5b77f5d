#include "run/exports/python_exports.hpp"

#include <list>

#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/machine/machine.hpp"
#include "os/process/signals.hpp"
#include "run/workers/fork_server.hpp"

namespace userbench {
namespace {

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

Json target_of(const CaseSpec& spec) {
  return {without(without(spec.settings, kSettingsOfRunning), spec.keys_of_running),
          spec.instrumented, describe_machine().at("cpu_isa")};
}

/// Files count by their content, and a Python model's sources by where they are.
std::string identity(const CaseSpec& spec) {
  const Launch launch = helper_launch(spec, Engine::Kind::kPython);
  return dump_line({spec.workload(), spec.subject.model->source, spec.settings.batch_size,
                    launch.command, launch.variables, launch.workspace, launch.side_variables,
                    target_of(spec)});
}

std::map<std::string, CachedExport>& known_exports() {
  static std::map<std::string, CachedExport> by_identity;
  return by_identity;
}

/// An export that a worker is making: first its draft, and then the rest if the cache lacks it.
class Exporter {
 public:
  Exporter(const ExportOrder& order, const CaseDeadline& deadline, RemoteWorker* parent)
      : spec_(order.spec),
        identity_(identity(spec_)),
        request_{spec_.load_request(), draft_.folder()},
        python_(helper_launch(spec_, Engine::Kind::kPython), order.log, deadline, parent) {
    python_.start_draft(request_);
  }

  [[nodiscard]] const RemoteWorker& worker() const { return python_; }

  /// Waits for the worker's next reply. Returns whether the export is now known.
  bool advance() {
    std::optional<CachedExport> made = begun_ ? finish() : take_draft();
    if (!made || !begun_) return false;
    made->files.fingerprint = begun_->fingerprint;
    made->files.loaded.sources = begun_->loaded.sources;
    made->files.loaded.packages = begun_->loaded.packages;
    known_exports().emplace(identity_, std::move(*made));
    return true;
  }

 private:
  /// The key is what the exporter made of the model, so nothing that went into that is missed.
  std::optional<CachedExport> take_draft() {
    const Export& begun = begun_.emplace(python_.finish_draft());
    // A graph only names the user's own operators, whose code a compiler may then take in.
    key_ = dump_line({begun.fingerprint, target_of(spec_), begun.loaded.settings,
                      spec_.workload(begun.loaded.sources.hashes)});
    if (std::optional<CachedExport> cached = find_export(key_)) return cached;
    print_note("Exporting {} ...", describe());
    python_.start_export(request_);
    return std::nullopt;
  }

  CachedExport finish() {
    CachedExport made = draft_.keep_as(key_, python_.finish_export());
    print_note("Exported {} in {:.1f} s", describe(), made.seconds);
    return made;
  }

  [[nodiscard]] std::string describe() const {
    const Settings& settings = spec_.settings;
    return fmt::format("{} for {}{}", spec_.subject.name, settings.backend,
                       settings.names_lower_precision() ? " in " + settings.precision : "");
  }

  CaseSpec spec_;
  std::string identity_;
  ExportDraft draft_;
  ExportRequest request_;
  RemoteWorker python_;
  std::optional<Export> begun_;
  std::string key_;
};

RemoteWorker* exporters_parent(const CaseSpec& spec, std::optional<ForkServer>& server) {
  const Launch launch = helper_launch(spec, Engine::Kind::kPython);
  return server && ForkServer::can_share(server->launch(), launch) ? server->parent() : nullptr;
}

/// Waits until one of them has an answer or is overdue, and removes it if it is over.
void advance_one(std::list<Exporter>& busy) {
  const auto deadline_of = [](const Exporter& own) { return own.worker().reply_deadline(); };
  auto next = std::ranges::min_element(busy, {}, deadline_of);
  const std::vector<Awaited> awaited =
      mapped(busy, [](const Exporter& own) { return own.worker().awaited(); });
  if (const std::optional<std::size_t> ready = wait_for_any(awaited, deadline_of(*next)))
    next = std::next(busy.begin(), static_cast<std::ptrdiff_t>(*ready));
  bool is_over = true;
  outcome_of([&] { is_over = next->advance(); });
  if (is_over) busy.erase(next);
}

}  // namespace

Launch helper_launch(const CaseSpec& spec, Engine::Kind kind) {
  return {.command = spec.engine.bundled(kind).command(),
          .variables = spec.own_variables(),
          .workspace = spec.layout.workspace,
          .side_variables = spec.layout.side_variables};
}

Settings settings_after_export(const Settings& settings) {
  Settings left = without(settings, kSettingsOfExporting);
  // TF32 is a mode of the process, and no part of a file.
  if (settings.precision == "tf32") left.precision = "tf32";
  return left;
}

CachedExport export_from_python(const ExportOrder& order, const CaseDeadline& deadline) {
  const std::string model = identity(order.spec);
  if (!known_exports().contains(model)) {
    Exporter exporter(order, deadline, nullptr);
    while (!exporter.advance()) {
    }
  }
  return known_exports().at(model);
}

void export_together(std::span<const ExportOrder> orders, std::size_t at_once,
                     const CaseDeadline& deadline,
                     const std::optional<std::vector<std::string>>& imports) {
  std::optional<ForkServer> server;
  if (imports && orders.size() > at_once)
    server
        .emplace(helper_launch(orders.front().spec, Engine::Kind::kPython),
                 ForkServer::Copies::kOverlap)
        .add_imports(*imports);
  std::list<Exporter> busy;
  std::set<std::string> begun;
  for (const ExportOrder& order : orders) {
    while (busy.size() >= at_once) advance_one(busy);
    if (stop_signal()) return;
    outcome_of([&] {
      const std::string model = identity(order.spec);
      if (!known_exports().contains(model) && begun.insert(model).second)
        busy.emplace_back(order, deadline, exporters_parent(order.spec, server));
    });
  }
  while (!busy.empty()) advance_one(busy);
}

}  // namespace userbench
