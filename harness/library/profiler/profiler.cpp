#include "userbench/profiler.hpp"

#include <c10/util/ScopeExit.h>

#include <algorithm>
#include <stdexcept>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "library/profiler/profile_session.hpp"
#include "results/documents.hpp"
#include "trace/profile/grouping.hpp"
#include "trace/profile/schedule.hpp"
#include "trace/profile/table.hpp"

namespace userbench {
namespace {

void require_one_of(const std::vector<std::string>& valid, const std::string& given,
                    const std::string& what) {
  if (std::ranges::count(valid, given) == 0)
    throw std::invalid_argument("unknown " + what + " '" + given + "'; " + suggest(given, valid));
}

TableView view_of(const TableOptions& options) {
  require_one_of(sort_keys(), options.sort_by, "sort key");
  if (!options.group_by.empty()) require_one_of(grouping_names(), options.group_by, "grouping");
  return {options.sort_by, options.rows, options.group_by};
}

}  // namespace

struct Profiler::State {
  ProfilerOptions options;
  ModelMap model;
  std::optional<ProfileSession> session;
  int step = 0;
  bool is_stopped = false;
  bool is_in_callback = false;

  State(ProfilerOptions given, ModelMap map) : options(std::move(given)), model(std::move(map)) {
    if (options.schedule) check_schedule(*options.schedule);
    if (options.max_events < 1 || options.stack_depth < 0)
      throw std::invalid_argument("max_events must be positive, and stack_depth not negative");
    renew_session();
    begin_step();
  }

  void renew_session() {
    session.emplace(RecordOptions{.shapes = options.shapes,
                                  .memory = options.memory,
                                  .flops = options.flops,
                                  .stack_depth = options.stack_depth,
                                  .kineto = options.kineto,
                                  .trace = options.trace,
                                  .max_events = options.max_events},
                    model);
  }

  void begin_step() {
    if (options.schedule && !records(*options.schedule, step)) return;
    if (!session->is_recording()) session->start();
    if (options.schedule) session->begin_step(step);
  }

  void report_cycle(Profiler& profiler) {
    is_in_callback = true;
    const auto leave = c10::make_scope_exit([&] { is_in_callback = false; });
    options.on_cycle(profiler);
  }
};

Profiler::Profiler(ProfilerOptions options)
    : state_(std::make_unique<State>(std::move(options), ModelMap{})) {}

Profiler::Profiler(const torch::nn::Module& model, ProfilerOptions options)
    : state_(std::make_unique<State>(std::move(options), map_of(model))) {}

Profiler::Profiler(const torch::jit::Module& model, ProfilerOptions options)
    : state_(std::make_unique<State>(std::move(options), map_of(model))) {}

Profiler::Profiler(const torch::jit::mobile::Module& model, ProfilerOptions options)
    : state_(std::make_unique<State>(std::move(options), map_of(model))) {}

Profiler::~Profiler() {
  try {
    stop();
  } catch (const std::exception& error) {
    report_error(error);
  }
}

void Profiler::step() {
  State& state = *state_;
  if (state.is_stopped) return;
  const std::optional<Schedule>& schedule = state.options.schedule;
  const bool is_end_of_cycle = schedule && ends_cycle(*schedule, state.step);
  if (is_end_of_cycle || (state.options.kineto && !state.options.trace)) state.session->stop();
  state.session->end_step();
  ++state.step;
  if (is_end_of_cycle && state.options.on_cycle) {
    state.report_cycle(*this);
    state.renew_session();
  }
  state.begin_step();
}

void Profiler::stop() {
  State& state = *state_;
  if (state.is_in_callback || std::exchange(state.is_stopped, true) ||
      !state.session->is_recording())
    return;
  state.session->stop();
  state.session->forget_idle_last_step();
  if (state.options.on_cycle && state.session->has_steps()) state.report_cycle(*this);
}

std::string Profiler::table(const TableOptions& options) {
  TableView view = view_of(options);
  view.unfold = true;  // its options cannot ask for that, so it must hide no module
  stop();
  return render_profile(state_->session->profile(), view);
}

std::string Profiler::json(const TableOptions& options) {
  const TableView view = view_of(options);
  stop();
  return versioned_document(arranged(state_->session->profile(), view));
}

void Profiler::save_trace(const std::filesystem::path& file) {
  if (!state_->options.trace)
    throw std::invalid_argument("no trace was kept; set ProfilerOptions::trace");
  stop();
  require_writable(file);
  state_->session->write_trace(file);
}

}  // namespace userbench
