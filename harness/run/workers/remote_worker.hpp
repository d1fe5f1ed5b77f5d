#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.hpp"
#include "os/memory/children.hpp"
#include "os/process/caretaker.hpp"
#include "protocol/line_reader.hpp"
#include "protocol/worker.hpp"
#include "run/case_stop.hpp"
#include "run/workers/launch.hpp"
#include "run/workers/recordings.hpp"

namespace userbench {

inline constexpr std::string_view kDebugHint =
    " (to debug it, run the case under gdb with --in-process)";

/// A worker in a process of its own, which ends with this object. A crash, a timeout or a stop
/// signal during a call is an exception that gives the reason.
class RemoteWorker : public Worker {
 public:
  /// The process's output is appended to `log`. With a `parent`, it is forked from that worker.
  RemoteWorker(const Launch& launch, fs::path log, CaseDeadline deadline,
               RemoteWorker* parent = nullptr);

  Description describe() override;
  Loaded load(const LoadRequest& request) override;
  Stepped step(const StepRequest& request) override;
  Profile profile(const ProfileRequest& request) override;
  Outputs outputs(const OutputsRequest& request) override;
  Outputs weights(const OutputsRequest& request) override;
  Measured measure(const LoadRequest& request, const Method& method) override;
  Traffic answer(const TrafficRequest& request) override;
  Export export_files(const ExportRequest& request) override;
  void quit() override;

  /// These are for the Python engine. A draft is the quick part of an export, and other workers can
  /// be asked between each start and its finish.
  void start_draft(const ExportRequest& request);
  Export finish_draft();
  void start_export(const ExportRequest& request);
  Export finish_export();
  /// Lists the layers that a lower precision changes, with the worst first.
  std::vector<LayerError> layer_errors(const LoadRequest& request);

  /// Has the worker begin on describe(), for which a command must start.
  void start_describing();

  /// These are the halves of load() and step(), between which other workers can be asked too.
  void start_loading(const LoadRequest& request);
  Loaded finish_loading();

  void start_steps(const StepRequest& request);
  Stepped finish_steps();

  /// These are for an engine that forks. The first returns the modules that this worker needed, and
  /// that any worker could have imported before it loaded its case.
  std::vector<std::string> imports();
  /// Returns those that the case would import before anything else. The worker cannot load it then.
  std::vector<std::string> first_imports(const LoadRequest& request);
  void start_importing(const std::vector<std::string>& modules, bool with_compiler);
  void finish_importing();

  /// These serve to wait on several workers' replies at once.
  [[nodiscard]] Awaited awaited() const { return {replies_.read_end.get(), process_.pid()}; }
  [[nodiscard]] Clock::time_point reply_deadline() const { return deadline_.limit(asked_at_); }

  /// A process that begins and ends within a step is seen only by looking meanwhile. That would
  /// disturb a timed step, so it is for the first step alone, and only where steps can vary.
  [[nodiscard]] bool wants_watching() const { return wants_watching_; }
  void look_at_children() { children_.look(process_.pid(), described_pid_); }

  /// Whether somebody stopped and continued it since the last request.
  [[nodiscard]] bool was_continued() const { return process_.was_continued(); }

  /// An idle worker's OpenMP threads spin, and would take CPU time from one that is measured.
  void pause() { process_.pause(); }
  void resume() { process_.resume(); }

 private:
  ChildProcess start(const Launch& launch, RemoteWorker* parent);
  int fork(const Command& command);
  template <class Reply>
  Reply call(const std::string& op, const Json& arguments);
  void send(const std::string& op, const Json& arguments);
  template <class Reply>
  Reply receive(const std::string& op);
  std::string receive_line();
  void hash(Sources& sources);
  [[nodiscard]] std::string with_cure(std::string error) const;
  [[noreturn]] void throw_cause_of_death();

  fs::path log_;
  Variables variables_;
  Confinement confinement_;
  /// It runs a command, and exits with the status of one that fails.
  bool is_relay_;
  FileHashes hashes_;
  Secrets secrets_;
  CaseDeadline deadline_;
  Settings settings_;
  Clock::time_point asked_at_;
  int steps_asked_ = 0;
  /// This is not the process that we started if that is a script around the worker.
  int described_pid_ = 0;
  ChildMemory children_;
  std::optional<std::int64_t> library_bytes_;
  bool is_describing_ = false;
  bool wants_watching_ = false;
  std::optional<Recordings> recordings_;
  bool has_recordings_ = false;
  std::optional<std::int64_t> oom_kills_before_;
  Pipe requests_ = make_pipe();
  Pipe replies_ = make_pipe();
  LineReader reader_{replies_.read_end.get()};
  Caretaker caretaker_{log_, secrets_};
  ChildProcess process_;
};

/// Says why a worker ended, and what to try. `out_of_memory` says whether the kernel killed any
/// process for want of memory while it lived.
std::string explain_exit(ExitStatus status, bool out_of_memory, const Settings& settings);

}  // namespace userbench
