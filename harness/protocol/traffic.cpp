#include "protocol/traffic.hpp"

#include <algorithm>
#include <barrier>
#include <cmath>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "base/errors.hpp"
#include "os/memory/memory.hpp"
#include "os/time/clock.hpp"

namespace userbench {
namespace {

class RealClock : public TrafficClock {
 public:
  double now_ms() override { return seconds_since(origin_) * 1e3; }

  void wait_until(double ms) override {
    // In a virtual machine a sleep can end milliseconds late, so the last stretch is spun.
    constexpr double kSpunMs = 20;
    std::this_thread::sleep_until(origin_ + to_duration((ms - kSpunMs) / 1e3));
    while (now_ms() < ms) std::this_thread::yield();
  }

 private:
  Clock::time_point origin_ = Clock::now();
};

struct SimulatedClock : TrafficClock {
  double now_ms() override { return ms; }
  void wait_until(double later_ms) override { ms = std::max(ms, later_ms); }

  double ms = 0;
};

struct Batch {
  int shape = 0;
  std::vector<double> due_ms;
  double start_ms = 0;
  double late_ms = 0;
};

class RequestQueue {
 public:
  RequestQueue(const TrafficRequest& request, TrafficClock& clock)
      : request_(request), clock_(clock), waiting_(request.definitions.size() + 1) {
    for (const double due_ms : request.due_ms) send(due_ms);
    for (int client = 0; client < request.clients; ++client) send(0);
    for (auto* list : {&traffic_.due_ms, &traffic_.start_ms, &traffic_.end_ms, &traffic_.late_ms})
      list->reserve(std::max(request.due_ms.size(), static_cast<std::size_t>(request.most)));
  }

  void start() { origin_ms_ = clock_.now_ms(); }

  /// Waits for the next batch. Returns false when there will be no more.
  bool take(Batch& batch) {
    // In a closed loop, an answer of another instance may add a request at any time.
    constexpr double kPollMs = 0.02;
    const double free_ms = now_ms();
    const std::scoped_lock first_in_line(turn_);
    while (true) {
      std::unique_lock lock(state_);
      const auto queue = std::ranges::min_element(waiting_, {}, [](const std::deque<double>& own) {
        return own.empty() ? HUGE_VAL : own.front();
      });
      const bool may_grow = request_.clients > 0 && running_ > 0;
      if (traffic_.gave_up || (queue->empty() && !may_grow)) return false;
      const double ready_ms = queue->empty() ? HUGE_VAL : ready_time(*queue);
      const double now = now_ms();
      if (now >= ready_ms) {
        batch.shape = static_cast<int>(queue - waiting_.begin());
        batch.start_ms = now;
        batch.late_ms = now - std::max(ready_ms, free_ms);
        return fill(batch, *queue);
      }
      lock.unlock();
      clock_.wait_until(origin_ms_ + (may_grow ? std::min(ready_ms, now + kPollMs) : ready_ms));
    }
  }

  void finish(const Batch& batch, const char* error) {
    const double end_ms = now_ms();
    const std::scoped_lock lock(state_);
    --running_;
    ++traffic_.batches;
    if (error != nullptr && traffic_.failed.empty()) traffic_.first_error = error;
    for (const double due_ms : batch.due_ms) {
      if (error != nullptr) traffic_.failed.push_back(std::ssize(traffic_.due_ms));
      traffic_.due_ms.push_back(due_ms);
      traffic_.start_ms.push_back(batch.start_ms);
      traffic_.end_ms.push_back(end_ms);
      traffic_.late_ms.push_back(batch.late_ms);
      if (sent_ < request_.most && (end_ms < request_.duration_ms || sent_ < request_.fewest))
        send(end_ms);
    }
  }

  Traffic& traffic() { return traffic_; }

 private:
  double now_ms() { return clock_.now_ms() - origin_ms_; }

  void send(double due_ms) {
    const int shape = request_.shapes[static_cast<std::size_t>(sent_++) % request_.shapes.size()];
    waiting_.at(static_cast<std::size_t>(shape)).push_back(due_ms);
  }

  /// A batch starts when it is full, when its oldest request has waited long enough, or when the
  /// stream has ended.
  [[nodiscard]] double ready_time(const std::deque<double>& queue) const {
    const auto full = static_cast<std::size_t>(request_.max_batch);
    const double end_ms = request_.due_ms.empty() ? HUGE_VAL : request_.due_ms.back();
    return std::min(queue.front() + request_.max_wait_ms,
                    queue.size() < full ? end_ms : queue[full - 1]);
  }

  bool is_overloaded(double wait_ms) {
    if (wait_ms < request_.backlog_ms) {
      first_long_wait_ms_ = 0;
    } else if (first_long_wait_ms_ == 0) {
      first_long_wait_ms_ = wait_ms;
    }
    return request_.clients == 0 && first_long_wait_ms_ > 0 && wait_ms > 2 * first_long_wait_ms_;
  }

  bool fill(Batch& batch, std::deque<double>& queue) {
    traffic_.gave_up = is_overloaded(batch.start_ms - queue.front()) ||
                       batch.start_ms > request_.latest_start_ms.value_or(HUGE_VAL);
    if (traffic_.gave_up) return false;
    batch.due_ms.clear();
    for (; !queue.empty() && queue.front() <= batch.start_ms &&
           std::ssize(batch.due_ms) < request_.max_batch;
         queue.pop_front())
      batch.due_ms.push_back(queue.front());
    ++running_;
    return true;
  }

  const TrafficRequest& request_;
  TrafficClock& clock_;
  double origin_ms_ = 0;
  /// Only one instance gathers a batch at a time, and it holds this meanwhile.
  std::mutex turn_;
  /// This guards all that follows.
  std::mutex state_;
  /// The times at which the requests of each shape are due.
  std::vector<std::deque<double>> waiting_;
  std::int64_t sent_ = 0;
  int running_ = 0;
  double first_long_wait_ms_ = 0;
  Traffic traffic_;
};

void answer_batches(RequestQueue& queue, const BatchHandler& handle, int instance) {
  for (Batch batch; queue.take(batch);) {
    try {
      handle(instance, batch.shape, static_cast<int>(batch.due_ms.size()));
      queue.finish(batch, nullptr);
    } catch (const std::exception& error) {
      queue.finish(batch, error.what());
    }
  }
}

}  // namespace

Traffic play_traffic(const TrafficRequest& request, const BatchHandler& handle,
                     TrafficClock& clock) {
  RequestQueue queue(request, clock);
  std::barrier ready(request.instances, [&]() noexcept { queue.start(); });
  const auto run = [&](int instance) {
    try {
      // A new thread starts its own compute threads in its first call.
      if (instance > 0) handle(instance, 0, 1);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the requests will fail too
    }
    ready.arrive_and_wait();
    answer_batches(queue, handle, instance);
  };
  {
    // No thread may wait for one that cannot start.
    std::promise<bool> starting;
    const std::shared_future<bool> have_all_started = starting.get_future();
    std::vector<std::jthread> others;
    try {
      for (int instance = 1; instance < request.instances; ++instance)
        others.emplace_back([&run, have_all_started, instance] {
          if (have_all_started.get()) run(instance);
        });
    } catch (const std::exception& error) {
      starting.set_value(false);
      others.clear();
      throw Failure("cannot start {} threads: {}; lower --instances", request.instances,
                    error.what());
    }
    starting.set_value(true);
    run(0);
  }
  return std::move(queue.traffic());
}

Traffic simulate_traffic(const TrafficRequest& request,
                         const std::function<double(int shape, int count)>& batch_ms) {
  SimulatedClock clock;
  RequestQueue queue(request, clock);
  std::vector<double> free_ms(static_cast<std::size_t>(request.instances));
  for (Batch batch; queue.take(batch);) {
    clock.ms += batch_ms(batch.shape, static_cast<int>(batch.due_ms.size()));
    queue.finish(batch, nullptr);
    *std::ranges::min_element(free_ms) = clock.ms;
    clock.ms = std::max(batch.start_ms, std::ranges::min(free_ms));
  }
  return std::move(queue.traffic());
}

Traffic play_traffic(const TrafficRequest& request, const BatchHandler& handle) {
  RealClock clock;
  Traffic traffic = play_traffic(request, handle, clock);
  traffic.peak_rss_bytes = peak_resident_bytes();
  return traffic;
}

}  // namespace userbench
