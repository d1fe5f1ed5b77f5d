#include "run/commands/relay.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "os/machine/machine.hpp"
#include "os/memory/memory.hpp"
#include "os/process/pauses.hpp"
#include "protocol/messages.hpp"
#include "protocol/serve.hpp"
#include "run/commands/script.hpp"

namespace userbench {
namespace {

/// A script is started again this often, or for as long as that takes less than this time in all.
constexpr int kFewestRestarts = 3;
constexpr double kLongestRestartsS = 20;
/// These steps of a script that has been started again still have cold caches.
constexpr int kColdSteps = 2;

Variables variables_for(const RelayOrder& order) {
  // A command that starts twenty times must not send twenty runs to an experiment tracker.
  Variables variables{{"WANDB_MODE", "disabled"},
                      {"NEPTUNE_MODE", "debug"},
                      {"COMET_START_ONLINE", "0"},
                      {"CLEARML_OFFLINE_MODE", "1"},
                      {"PYTHONUNBUFFERED", "1"}};
  for (const auto& [name, value] : environment_variables()) variables.erase(name);
  if (order.threads) variables["OMP_NUM_THREADS"] = fmt::to_string(*order.threads);
  return variables;
}

/// Other files among the arguments may be ones that the command writes.
std::vector<std::string> code_named_in(const std::vector<std::string>& words) {
  std::vector<std::string> files;
  for (const std::string& word : words) {
    const bool is_program = &word == &words.front() && word.find('/') != std::string::npos;
    std::error_code absent;
    if ((is_program || word.ends_with(".py") || word.ends_with(".sh")) &&
        fs::is_regular_file(word, absent))
      files.push_back(fs::absolute(word).lexically_normal());
  }
  return files;
}

class Relay {
 public:
  explicit Relay(RelayOrder order) : order_(std::move(order)) {}

  Json answer(const Json& request) {
    const std::string op = request.at("op");
    if (op == "describe") return start();
    if (op == "load") return loaded_;
    if (op == "step") return script_ ? script_steps(request) : Json(whole_runs(request));
    if (op == "profile" && script_) return script_->profile(request);
    if ((op == "outputs" || op == "weights") && script_) return script_->samples(request);
    throw Unsupported("a command does not know the request '" + op + "'");
  }

 private:
  /// Only starting the command tells what it runs on, and what its steps are.
  Description start() {
    Stopwatch watch;
    if (order_.step != kProcessStep) script_.emplace(order_, variables_);
    const bool is_auto = order_.step == kAutoStep;
    if (is_auto && script_ && !script_->takes_steps() && script_->may_only_infer()) {
      order_.step = "forward";
      watch = {};
      script_.emplace(order_, variables_);
    }
    Description description{.pid = getpid(), .environment = describe_process()};
    if (script_ && script_->takes_steps()) {
      const Json& greeting = script_->greeting();
      for (const auto& [key, value] : greeting.at("environ").get<Fields>())
        description.environment[key] = value;
      description.pid = greeting.at("pid");
      description.abilities = Abilities{.records = {"memory"}};
      loaded_ = greeting.at("loaded");
      order_.step = loaded_.at("settings").at("step");
    } else if (script_ && !is_auto) {
      throw Failure(
          "the command ended before it had taken two steps of the kind '{}'; drop --step, or give "
          "--step process",
          order_.step);
    } else if (!order_.fixes.empty()) {
      throw Unsupported(
          "only a Python script that takes steps can be changed from outside, and this command "
          "took none");
    } else {
      script_.reset();
      loaded_ = {{"settings", {{"step", kProcessStep}}}, {"sources", code_named_in(order_.words)}};
    }
    loaded_["load_ms"] = watch.seconds() * 1e3;
    return description;
  }

  [[nodiscard]] Stepped whole_runs(const StepRequest& request) const {
    if (request.record)
      throw Unsupported(
          "only a Python script that takes steps can be profiled, and this command took none");
    Stepped stepped{.series = {{"cpu_time", "cpu_time", "ms"}}};
    for (int run = 0; run < request.count; ++run) {
      const Stopwatch watch;
      const Ending ending = wait_for_success(spawner_.start());
      stepped.steps_ms.push_back(watch.seconds() * 1e3);
      stepped.series.front().samples.push_back(ending.usage.user_ms.value_or(0) +
                                               ending.usage.system_ms.value_or(0));
      stepped.usage += ending.usage;
      stepped.peak_rss_bytes = std::max(stepped.peak_rss_bytes.value_or(0), ending.peak_rss_bytes);
    }
    // Every new process takes its pages from the kernel, so that is nothing to warn of.
    stepped.usage.page_faults.reset();
    // The kernel counts our own peak as a new process's, so a smaller one cannot be told.
    if (stepped.peak_rss_bytes <= peak_resident_bytes()) stepped.peak_rss_bytes.reset();
    return stepped;
  }

  Json script_steps(Json request) {
    const int count = request.at("count");
    std::vector<double> steps_ms;
    Usage usage;
    while (true) {
      Script& script = script_ && script_->takes_steps() ? *script_ : start_again();
      request["count"] = count - std::ssize(steps_ms);
      Json reply = script.step(request);
      steps_of_start_ += std::ssize(reply.at("steps_ms"));
      // The recordings of a process have gone with it.
      if (request.value("record", false) && !script.takes_steps()) continue;
      steps_ms += reply.at("steps_ms").get<std::vector<double>>();
      usage += reply.value("usage", Usage{});
      if (std::ssize(steps_ms) < count) continue;
      reply.update(
          {{"steps_ms", steps_ms}, {"usage", usage}, {"pid", script.greeting().at("pid")}});
      if (reply.contains("batch_sizes"))
        reply["batch_sizes"] = std::vector(steps_ms.size(), reply.at("batch_sizes").at(0));
      if (restarts_ > 0)
        reply["notes"].push_back(
            "The script ended too soon, so it was started again, which is not timed.");
      return reply;
    }
  }

  Script& start_again() {
    if (steps_of_start_ == 0 || (restarts_ >= kFewestRestarts && restarts_s_ > kLongestRestartsS))
      throw_too_short();
    const Stopwatch watch;
    Script& script = script_.emplace(order_, variables_);
    if (!script.takes_steps()) {
      throw Failure(
          "the script ended, and took no step when it was started again; if it resumes from a "
          "checkpoint, turn that off");
    }
    script.step(request_message("step", {{"count", kColdSteps}}));
    if (!script.takes_steps()) throw_too_short();
    steps_of_start_ = 0;
    ++restarts_;
    restarts_s_ += watch.seconds();
    return script;
  }

  [[noreturn]] static void throw_too_short() {
    throw Failure(
        "the script ends after too few steps to measure them; let it run for longer, or give "
        "--step process to time it whole");
  }

  RelayOrder order_;
  Variables variables_ = variables_for(order_);
  Spawner spawner_{order_.words, variables_};
  std::optional<Script> script_;
  Json loaded_;
  std::int64_t steps_of_start_ = 0;
  int restarts_ = 0;
  double restarts_s_ = 0;
};

}  // namespace

bool starts_python(const std::vector<std::string>& words) {
  const std::string program = fs::path(words.front()).filename();
  return program.starts_with("python") || program == "torchrun";
}

int relay_command(const std::string& order) {
  Relay relay(parse_json(order, "the order").get<RelayOrder>());
  int status = kExitOk;
  serve_supervisor([&](const Json& request) -> Json {
    try {
      return request.at("op") == "quit" ? Json() : relay.answer(request);
    } catch (const CommandFailed& failure) {
      status = failure.status;
      return nullptr;
    }
  });
  return status;
}

}  // namespace userbench
