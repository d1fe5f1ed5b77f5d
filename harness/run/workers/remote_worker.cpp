#include "run/workers/remote_worker.hpp"

#include <unistd.h>

#include <cmath>
#include <csignal>
#include <fstream>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "os/files/destinations.hpp"
#include "os/machine/machine.hpp"
#include "os/memory/memory.hpp"
#include "protocol/messages.hpp"
#include "results/metrics.hpp"
#include "run/commands/relay.hpp"

namespace userbench {
namespace {

/// This is time to free a large model, or for a tool such as Valgrind to write its report.
constexpr std::chrono::seconds kTimeToExit{10};

template <class Reply>
Reply read_reply(const std::string& op, const Json& reply) {
  try {
    throw_if_error(reply);
    return reply.get<Reply>();
  } catch (const Json::exception& error) {
    throw Failure("the worker's reply to '{}' breaks the protocol: {}", op,
                  describe_json_error(error));
  }
}

/// A name becomes part of a metric's key and results are matched by quantity, so each must be
/// unique.
void check_series(std::vector<Series>& all) {
  std::set<std::string> taken{"iter_latencies"};
  for (const MetricKind& kind : metric_kinds()) taken.emplace(kind.name);
  for (Series& series : all) {
    if (series.quantity.empty()) series.quantity = series.name;
    if (series.name.empty() || !taken.insert(series.name).second ||
        (series.quantity != series.name && !taken.insert(series.quantity).second)) {
      throw Failure(
          "the worker's reply to 'step' breaks the protocol: the series '{}' needs a name and a "
          "quantity that no other metric has",
          series.name);
    }
  }
}

/// A direction that was misspelt and read as "lower" would turn verdicts round.
void check_directions(const Json& reply) {
  for (const Json& series : reply.value("series", Json::array())) {
    const Json better = series.value("better", Json("lower"));
    if (better == "lower" || better == "higher") continue;
    throw Failure(
        R"(the worker's reply to 'step' breaks the protocol: "better" is {}, not "lower" or "higher")",
        dump_line(better));
  }
}

std::string last_line_of(const fs::path& log) {
  constexpr std::streamoff kTailBytes = 300;
  std::ifstream file(log, std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - kTailBytes));
  const std::vector<std::string> lines =
      split(std::string(std::istreambuf_iterator(file), {}), '\n');
  return lines.empty() ? "" : lines.back();
}

}  // namespace

RemoteWorker::RemoteWorker(const Launch& launch, fs::path log, CaseDeadline deadline,
                           RemoteWorker* parent)
    : log_(std::move(log)),
      variables_(launch.variables),
      confinement_(launch.workspace ? launch.workspace->confinement : Confinement{}),
      is_relay_(has_item(launch.command, kRelayFlag)),
      secrets_(launch.variables),
      deadline_(deadline),
      oom_kills_before_(oom_kill_count()),
      process_(start(launch, parent)) {
  caretaker_.watch_group(process_.pid());
  requests_.read_end = {};
  replies_.write_end = {};
}

void RemoteWorker::send(const std::string& op, const Json& arguments) {
  std::ignore = was_continued();
  asked_at_ = Clock::now();
  if (!write_to_pipe(requests_.write_end.get(), dump_line(request_message(op, arguments)) + '\n'))
    throw_cause_of_death();
}

template <class Reply>
Reply RemoteWorker::receive(const std::string& op) {
  Json reply = parse_json(receive_line(), "the worker's reply");
  if (const auto error = reply.find("error"); error != reply.end() && error->is_string()) {
    *error = with_cure(secrets_.hide(*error));
    for (const Json& file : reply.value("sources", Json::array()))
      if (file.is_string()) note_input(file.get<std::string>());
  }
  return read_reply<Reply>(op, reply);
}

template <class Reply>
Reply RemoteWorker::call(const std::string& op, const Json& arguments) {
  send(op, arguments);
  return receive<Reply>(op);
}

ChildProcess RemoteWorker::start(const Launch& launch, RemoteWorker* parent) {
  Command command =
      caretaker_.tended({.arguments = launch.command,
                         .variables = launch.variables,
                         .descriptors = {{kRequestDescriptor, requests_.read_end.get()},
                                         {kReplyDescriptor, replies_.write_end.get()}}});
  command.arguments.emplace_back("--serve");
  for (const auto& [name, value] : launch.side_variables) command.variables[name] = value;
  if (const std::optional<WorkspacePlace>& place = launch.workspace) {
    command.folder = command.variables["PWD"] = place->folder;
    command.confinement = place->confinement;
  }
  // This counts a control group's limit too, and a forked worker keeps its parent's limit.
  if (const auto bytes = available_memory_bytes(); bytes && parent == nullptr && !is_relay_)
    command.variables["USERBENCH_AVAILABLE_BYTES"] = fmt::to_string(*bytes);
  if (parent == nullptr) return ChildProcess(command);
  return ChildProcess([&] { return parent->fork(command); });
}

int RemoteWorker::fork(const Command& command) {
  Json request{{"variables", command.variables},
               {"folder", command.folder},
               {"confinement", command.confinement},
               {"requests", fmt::to_string(kRequestDescriptor)}};
  for (const auto& [number, ours] : command.descriptors)
    request["descriptors"][fmt::to_string(number)] = fmt::format("/proc/{}/fd/{}", getpid(), ours);
  return call<Json>("fork", request).value("pid", 0);
}

std::vector<std::string> RemoteWorker::imports() {
  return call<Json>("imports", Json::object()).value("modules", std::vector<std::string>{});
}

std::vector<std::string> RemoteWorker::first_imports(const LoadRequest& request) {
  return call<Json>("first_imports", request).at("modules");
}

void RemoteWorker::start_importing(const std::vector<std::string>& modules, bool with_compiler) {
  send("import", {{"modules", modules}, {"compiler", with_compiler}});
}

void RemoteWorker::finish_importing() { receive<Json>("import"); }

Traffic RemoteWorker::answer(const TrafficRequest& request) {
  auto traffic = call<Traffic>("answer", request);
  const std::size_t count = traffic.due_ms.size();
  const auto is_position = [&](std::int64_t at) { return at >= 0 && std::cmp_less(at, count); };
  if (count == 0 || traffic.start_ms.size() != count || traffic.end_ms.size() != count ||
      traffic.late_ms.size() != count || !std::ranges::all_of(traffic.failed, is_position))
    throw Failure("the worker's reply to 'answer' breaks the protocol: its lists do not agree");
  traffic.first_error = secrets_.hide(traffic.first_error);
  look_at_children();
  traffic.children_peak_bytes = children_.peak_bytes();
  return traffic;
}

Export RemoteWorker::export_files(const ExportRequest& request) {
  start_export(request);
  return finish_export();
}

void RemoteWorker::start_export(const ExportRequest& request) { send("export", request); }

Export RemoteWorker::finish_export() { return receive<Export>("export"); }

void RemoteWorker::start_draft(const ExportRequest& request) { send("draft", request); }

Export RemoteWorker::finish_draft() {
  auto draft = receive<Export>("draft");
  hash(draft.loaded.sources);
  return draft;
}

void RemoteWorker::hash(Sources& sources) {
  const std::string view =
      confinement_.namespaces.empty() ? "" : fmt::format("/proc/{}/root", process_.pid());
  for (const std::string& file : sources.files) {
    // The worker has what the file held when it was first read, whatever it holds now.
    const auto [known, is_new] = hashes_.try_emplace(file);
    if (is_new) known->second = content_hash(view + fs::absolute(file).string());
    sources.hashes.insert(*known);
    note_input(file);
  }
}

std::string RemoteWorker::with_cure(std::string error) const {
  const auto says = [&](const char* words) { return error.find(words) != std::string::npos; };
  const bool is_refused =
      !confinement_.writable.empty() && (says("Permission denied") || says("cannot be opened"));
  // An overlay without privileges cannot rename a folder, nor change another group's file.
  const bool is_past_overlay =
      !confinement_.namespaces.empty() && (says("cross-device link") || says("Value too large"));
  if (is_refused || is_past_overlay)
    error += fmt::format("; a {} may not change your own files, unless you give --in-place",
                         is_relay_ ? "command" : "revision");
  return error;
}

std::vector<LayerError> RemoteWorker::layer_errors(const LoadRequest& request) {
  return call<Json>("layer_errors", request).at("layers");
}

void RemoteWorker::start_loading(const LoadRequest& request) {
  settings_ = request.settings;
  send("load", request);
}

Loaded RemoteWorker::finish_loading() {
  auto loaded = receive<Loaded>("load");
  if (settings_.is_on_gpu() && !Settings::from_saved(loaded.settings).is_on_gpu())
    throw Failure("--device names a GPU, but the steps were not seen to use one; drop it");
  wants_watching_ = loaded.steps_vary;
  hash(loaded.sources);
  for (std::string& note : loaded.notes) note = secrets_.hide(note);
  return loaded;
}

Outputs RemoteWorker::outputs(const OutputsRequest& request) {
  auto outputs = call<Outputs>("outputs", request);
  for (OutputSample& sample : outputs.tensors) {
    const double count =
        std::reduce(sample.shape.begin(), sample.shape.end(), 1.0, std::multiplies{});
    if (sample.stride.value_or(0) < 1)
      sample.stride =
          std::max(1LL, std::llround(std::ceil(count / static_cast<double>(request.most))));
  }
  return outputs;
}

Outputs RemoteWorker::weights(const OutputsRequest& request) {
  return call<Outputs>("weights", request);
}

void RemoteWorker::start_describing() {
  if (!std::exchange(is_describing_, true)) send("describe", {{"protocol", kProtocolVersion}});
}

Description RemoteWorker::describe() {
  start_describing();
  is_describing_ = false;
  const Json reply = receive<Json>("describe");
  if (reply.contains("protocol") && reply.at("protocol") != kProtocolVersion) {
    throw Failure(
        "the worker speaks protocol {} and this userbench speaks {}; build both from one release",
        dump_line(reply.at("protocol")), kProtocolVersion);
  }
  auto description = read_reply<Description>("describe", reply);
  described_pid_ = description.pid;
  // Readers take a worker that names its allocator to have listed its variables too.
  if (description.environment.contains("allocator"))
    description.environment.merge(tuning_variables(variables_));
  return description;
}

Loaded RemoteWorker::load(const LoadRequest& request) {
  start_loading(request);
  return finish_loading();
}

Stepped RemoteWorker::step(const StepRequest& request) {
  start_steps(request);
  return finish_steps();
}

void RemoteWorker::start_steps(const StepRequest& request) {
  steps_asked_ = request.count;
  if (request.record && !recordings_) recordings_.emplace(request.options, secrets_);
  send("step", request);
}

Stepped RemoteWorker::finish_steps() {
  const Json reply = receive<Json>("step");
  auto stepped = read_reply<Stepped>("step", reply);
  check_directions(reply);
  described_pid_ = reply.value("pid", described_pid_);
  if (std::ssize(stepped.steps_ms) != steps_asked_ ||
      std::ranges::any_of(stepped.steps_ms, [](double ms) { return ms <= 0; })) {
    throw Failure("the worker's reply to 'step' breaks the protocol: expected {} times above 0",
                  steps_asked_);
  }
  if (!stepped.batch_sizes.empty() && stepped.batch_sizes.size() != stepped.steps_ms.size())
    throw Failure("the worker's reply to 'step' breaks the protocol: expected {} batch sizes",
                  steps_asked_);
  check_series(stepped.series);
  hash(stepped.sources);
  for (std::string& note : stepped.notes) note = secrets_.hide(note);
  wants_watching_ = false;
  look_at_children();
  stepped.children_peak_bytes = children_.peak_bytes();
  if (!library_bytes_) library_bytes_ = library_bytes(described_pid_);
  stepped.library_bytes = library_bytes_;
  if (reply.contains("recordings") && recordings_) {
    has_recordings_ = true;
    for (const Json& recording : reply.at("recordings"))
      recordings_->add(read_reply<Recording>("step", recording));
  }
  return stepped;
}

Profile RemoteWorker::profile(const ProfileRequest& request) {
  const Json reply = call<Json>("profile", request);
  auto profile = read_reply<Profile>("profile", reply);
  std::optional<Recordings> recordings = std::exchange(recordings_, std::nullopt);
  if (!recordings) return profile;
  if (reply.contains("onnx"))
    recordings->add(read_reply<OnnxRecording>("profile", reply.at("onnx")));
  if (has_recordings_) recordings->complete(profile, request.trace);
  return profile;
}

Measured RemoteWorker::measure(const LoadRequest& request, const Method& method) {
  Json message = request;
  message["method"] = method;
  auto measured = call<Measured>("measure", message);
  if (measured.steps_ms.empty() || std::ranges::min(measured.steps_ms) <= 0 ||
      measured.runs_per_step < 1)
    throw std::runtime_error(
        "the worker's reply to 'measure' breaks the protocol: expected times above 0");
  return measured;
}

void RemoteWorker::quit() {
  write_to_pipe(requests_.write_end.get(), dump_line(request_message("quit")) + '\n');
  requests_.write_end = {};
  // A crash in a destructor, or a sanitizer's report, shows only now. Our own kill does not count.
  const ExitStatus status = process_.finish(Clock::now() + kTimeToExit);
  if (status.code != 0 || (status.signal != 0 && status.signal != SIGKILL)) throw_cause_of_death();
}

std::string RemoteWorker::receive_line() {
  while (true) {
    if (std::optional<std::string> line = reader_.take_line()) return std::move(*line);
    const Clock::time_point limit = reply_deadline();
    if (!wait_readable(replies_.read_end.get(), process_.pid(), limit)) {
      deadline_.check(asked_at_);
      if (reply_deadline() != limit) continue;  // we were stopped, which moves it
      throw_cause_of_death();
    }
    if (!reader_.fill()) throw_cause_of_death();
  }
}

void RemoteWorker::throw_cause_of_death() {
  const ExitStatus status = process_.finish(Clock::now() + kTimeToExit);
  caretaker_.finish();
  // A scheduler that stops a job signals the worker too, and that is no crash.
  deadline_.check(Clock::now());
  std::string reason = explain_exit(status, oom_kill_count() != oom_kills_before_, settings_);
  if (is_relay_ && status.signal == 0)
    reason = fmt::format("the command failed with status {}", status.code);
  if (const std::string last = last_line_of(log_); !last.empty())
    reason += fmt::format("; {} ends with: {}", log_.string(), last);
  throw std::runtime_error(with_cure(reason));
}

std::string explain_exit(ExitStatus status, bool out_of_memory, const Settings& settings) {
  if (status.signal == 0)
    return fmt::format("the worker exited unexpectedly, with status {}", status.code);
  if (status.signal != SIGKILL)
    return fmt::format("the worker died of {}{}", signal_name(status.signal), kDebugHint);
  return (out_of_memory ? "the worker ran out of memory and the kernel killed it; "
                        : "the worker was killed by SIGKILL; if memory ran out, ") +
         memory_advice(settings);
}

}  // namespace userbench
