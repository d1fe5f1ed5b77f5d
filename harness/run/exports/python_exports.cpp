#include "run/exports/python_exports.hpp"

#include <list>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files/content_hash.hpp"
#include "os/machine/machine.hpp"
#include "os/process/signals.hpp"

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

/// What this command has learnt of each identity.
struct Known {
  std::map<std::string, CachedExport> exports;
  std::map<std::string, Outcome> refusals;
  std::map<std::string, double> compile_s;
};

Known& known() {
  static Known known;
  return known;
}

/// Work that a Python worker does in a few requests, beside others.
class Helper : public Interface {
 public:
  Helper(const ExportOrder& order, const CaseDeadline& deadline, ForkParent parent)
      : spec_(order.spec),
        identity_(identity(spec_)),
        parent_(std::move(parent)),
        python_(helper_launch(spec_, Engine::Kind::kPython), order.log, deadline,
                parent_.worker.get()) {}

  [[nodiscard]] const RemoteWorker& worker() const { return python_; }
  [[nodiscard]] const std::string& case_identity() const { return identity_; }
  /// Waits for the worker's next reply. Returns whether the work is done.
  virtual bool advance() = 0;

 protected:
  [[nodiscard]] const CaseSpec& spec() const { return spec_; }
  RemoteWorker& python() { return python_; }

 private:
  CaseSpec spec_;
  std::string identity_;
  ForkParent parent_;
  RemoteWorker python_;
};

/// Takes a case's first step, so that its timed processes find their kernels in Inductor's cache.
class Compiler : public Helper {
 public:
  /// An empty export marks a case as compiled. If the mark is outdated, that costs only time.
  static std::string mark_of(const CaseSpec& spec) {
    Variables variables = environment_variables();
    return dump_line({identity(spec), content_hashes(spec.named_files()),
                      variables["TORCHINDUCTOR_CACHE_DIR"], variables["TMPDIR"]});
  }

  Compiler(const ExportOrder& order, const CaseDeadline& deadline, ForkParent parent)
      : Helper(order, deadline, std::move(parent)) {
    LoadRequest request = spec().load_request();
    request.is_untimed = true;
    python().start_loading(request);
  }

  bool advance() override {
    if (!std::exchange(has_loaded_, true)) {
      python().finish_loading();
      python().start_steps({.count = 1});
      return false;
    }
    python().finish_steps();
    known().compile_s[case_identity()] = watch_.seconds();
    ExportDraft().keep_as(mark_of(spec()), {});
    return true;
  }

 private:
  Stopwatch watch_;
  bool has_loaded_ = false;
};

/// Makes an export: first its draft, and then the rest if the cache lacks it.
class Exporter : public Helper {
 public:
  Exporter(const ExportOrder& order, const CaseDeadline& deadline, ForkParent parent)
      : Helper(order, deadline, std::move(parent)),
        request_{spec().load_request(), draft_.folder()} {
    python().start_draft(request_);
  }

  bool advance() override {
    std::optional<CachedExport> made;
    const Outcome outcome = outcome_of([&] { made = begun_ ? finish() : take_draft(); });
    if (outcome.status == Status::kFailed) throw_if_disk_is_full();
    outcome.throw_unless_ok();
    if (!made || !begun_) return false;
    made->files.fingerprint = begun_->fingerprint;
    made->files.loaded.sources = begun_->loaded.sources;
    made->files.loaded.packages = begun_->loaded.packages;
    known().exports.emplace(case_identity(), std::move(*made));
    return true;
  }

 private:
  /// PyTorch's writers abort on a full disk, or give an error that does not name it.
  void throw_if_disk_is_full() const {
    constexpr std::uintmax_t kLeastRoom = 1U << 20U;
    std::error_code unknown;
    if (fs::space(draft_.folder(), unknown).available < kLeastRoom) {
      throw Failure(
          "cannot write in {}: No space left on device; free some, or set USERBENCH_CACHE",
          exports_folder().string());
    }
  }

  /// The key is what the exporter made of the model, so nothing that went into that is missed.
  std::optional<CachedExport> take_draft() {
    const Export& begun = begun_.emplace(python().finish_draft());
    // A graph only names the user's own operators, whose code a compiler may then take in.
    key_ = dump_line({begun.fingerprint, target_of(spec()), begun.loaded.settings,
                      spec().workload(begun.loaded.sources.hashes)});
    if (std::optional<CachedExport> cached = find_export(key_)) return cached;
    print_note("Exporting {} ...", describe());
    python().start_export(request_);
    return std::nullopt;
  }

  CachedExport finish() {
    CachedExport made = draft_.keep_as(key_, python().finish_export());
    print_note("Exported {} in {:.1f} s", describe(), made.seconds);
    return made;
  }

  [[nodiscard]] std::string describe() const {
    const Settings& settings = spec().settings;
    return fmt::format("{} for {}{}", spec().subject.name, settings.backend,
                       settings.names_lower_precision() ? " in " + settings.precision : "");
  }

  ExportDraft draft_;
  ExportRequest request_;
  std::optional<Export> begun_;
  std::string key_;
};

using Helpers = std::list<std::unique_ptr<Helper>>;

/// Waits until one of them has an answer or is overdue, and removes it if it is over.
void advance_one(Helpers& busy) {
  const auto deadline_of = [](const auto& own) { return own->worker().reply_deadline(); };
  auto next = std::ranges::min_element(busy, {}, deadline_of);
  const std::vector<Awaited> awaited =
      mapped(busy, [](const auto& own) { return own->worker().awaited(); });
  if (const std::optional<std::size_t> ready = wait_for_any(awaited, deadline_of(*next)))
    next = std::next(busy.begin(), static_cast<std::ptrdiff_t>(*ready));
  bool is_over = true;
  const Outcome outcome = outcome_of([&] { is_over = (*next)->advance(); });
  if (outcome.status == Status::kUnsupported) known().refusals[(*next)->case_identity()] = outcome;
  if (is_over) busy.erase(next);
}

bool is_done(const CaseSpec& spec) {
  if (spec.settings.backend == kCompileBackend)
    return find_export(Compiler::mark_of(spec)).has_value();
  return known().exports.contains(identity(spec)) || known().refusals.contains(identity(spec));
}

ForkPool::Role helper_role(const CaseSpec& spec) {
  const std::string& backend = spec.settings.backend;
  return backend == kCompileBackend || backend == "aoti" ? ForkPool::Role::kCompiler
                                                         : ForkPool::Role::kPlain;
}

std::unique_ptr<Helper> start_helper(const ExportOrder& order, const CaseDeadline& deadline,
                                     ForkPool* pool) {
  const ForkParent parent =
      pool == nullptr
          ? ForkParent{}
          : pool->parent(helper_launch(order.spec, Engine::Kind::kPython), helper_role(order.spec));
  if (order.spec.settings.backend == kCompileBackend)
    return std::make_unique<Compiler>(order, deadline, parent);
  return std::make_unique<Exporter>(order, deadline, parent);
}

}  // namespace

Launch helper_launch(const CaseSpec& spec, Engine::Kind kind) {
  Launch launch{.command = spec.engine.bundled(kind).command(),
                .variables = spec.own_variables(),
                .workspace = spec.layout.workspace,
                .side_variables = spec.layout.side_variables};
  // It can then have the same parent as the timed workers, and undoes this itself.
  if (spec.layout.binds_threads && kind == Engine::Kind::kPython)
    launch.variables.merge(thread_binding_variables(environment_variables()));
  return launch;
}

Settings settings_after_export(const Settings& settings) {
  Settings left = without(settings, kSettingsOfExporting);
  // TF32 is a mode of the process, and no part of a file.
  if (settings.precision == "tf32") left.precision = "tf32";
  return left;
}

CachedExport export_from_python(const ExportOrder& order, const CaseDeadline& deadline) {
  const std::string model = identity(order.spec);
  if (known().refusals.contains(model)) known().refusals.at(model).throw_unless_ok();
  if (!known().exports.contains(model)) {
    Exporter exporter(order, deadline, {});
    while (!exporter.advance()) {
    }
  }
  return known().exports.at(model);
}

void export_together(std::span<const ExportOrder> orders, std::size_t at_once,
                     const CaseDeadline& deadline, ForkPool* pool) {
  std::vector<const ExportOrder*> open;
  std::set<std::string> identities;
  for (const ExportOrder& order : orders) {
    outcome_of([&] {
      if (!is_done(order.spec) && identities.insert(identity(order.spec)).second)
        open.push_back(&order);
    });
  }
  // The longest jobs start first, but the plain ones fill the time in which the compiler gets
  // ready.
  const auto compiles = [](const ExportOrder* order) {
    return helper_role(order->spec) == ForkPool::Role::kCompiler;
  };
  std::ranges::stable_sort(open, {}, [&](const ExportOrder* order) {
    return std::pair(compiles(order), order->spec.settings.backend != "aoti");
  });
  const std::span compiling(std::ranges::find_if(open, compiles), open.end());
  if (pool != nullptr && !compiling.empty())
    pool->prepare(helper_launch(compiling.front()->spec, Engine::Kind::kPython),
                  ForkPool::Role::kCompiler);
  Helpers busy;
  for (const ExportOrder* order : open) {
    // Nobody would answer a helper's draft while we wait for the compiler.
    const bool awaits_compiler = !compiling.empty() && order == compiling.front();
    while (busy.size() >= (awaits_compiler ? 1 : at_once)) advance_one(busy);
    if (stop_signal()) return;
    outcome_of([&] { busy.push_back(start_helper(*order, deadline, pool)); });
  }
  while (!busy.empty()) advance_one(busy);
}

std::optional<double> seconds_compiled_ahead(const CaseSpec& spec) {
  if (spec.settings.backend != kCompileBackend || known().compile_s.empty()) return std::nullopt;
  const auto found = known().compile_s.find(identity(spec));
  return found == known().compile_s.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace userbench
