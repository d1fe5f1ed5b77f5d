#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/non_copyable.hpp"

// A stream of requests that a worker answers as a server would. Times count from its start.
namespace userbench {

struct TrafficRequest {
  /// In an open loop, these are the times at which the requests arrive.
  std::vector<double> due_ms;
  /// In a closed loop, each client sends a request as soon as its last one is answered. They go on
  /// for the duration, but keep to the two counts.
  int clients = 0;
  double duration_ms = 0;
  std::int64_t fewest = 0;
  std::int64_t most = 0;

  /// Requests take their shapes from this list in turn. Shape 0 is that of the loaded model.
  std::vector<int> shapes{0};
  /// These are the model's definitions at its other shapes, as JSON text.
  std::vector<std::string> definitions;

  int instances = 1;
  int max_batch = 1;
  double max_wait_ms = 0;
  /// The worker gives up once a wait has passed this, and has then doubled. A stall does not do so.
  double backlog_ms = 0;
  /// It also gives up on the requests that have not started by this time.
  std::optional<double> latest_start_ms;

  JSON_MEMBERS(due_ms, clients, duration_ms, fewest, most, shapes, definitions, instances,
               max_batch, max_wait_ms, backlog_ms, latest_start_ms)
};

/// Each list has an entry for every request that was answered, whether or not it failed.
struct Traffic {
  std::vector<double> due_ms;
  std::vector<double> start_ms;
  std::vector<double> end_ms;
  /// The delay from when a request could have started until it did, which is the harness's own.
  std::vector<double> late_ms;
  std::int64_t batches = 0;
  /// The positions of those that failed, and the first one's error.
  std::vector<std::int64_t> failed;
  std::string first_error;
  bool gave_up = false;
  std::optional<std::int64_t> peak_rss_bytes;
  /// The supervisor adds this: the most that the worker's child processes have held so far.
  std::int64_t children_peak_bytes = 0;

  void json_members(auto& member) {
    JSON_EACH(member.required, due_ms, start_ms, end_ms, late_ms, batches);
    JSON_EACH(member, failed, first_error, gave_up, peak_rss_bytes);
  }
};

/// Answers `count` requests of one shape as a batch. Each instance calls it from its own thread.
using BatchHandler = std::function<void(int instance, int shape, int count)>;

class TrafficClock : public Interface {
 public:
  virtual double now_ms() = 0;
  virtual void wait_until(double ms) = 0;
};

/// The arrivals are known beforehand, so no thread has to send them: an instance that is free takes
/// the oldest request, and waits for it if it is not due yet.
Traffic play_traffic(const TrafficRequest& request, const BatchHandler& handle);
Traffic play_traffic(const TrafficRequest& request, const BatchHandler& handle,
                     TrafficClock& clock);

/// Works out what an open loop would give if each batch took that long. Nothing runs or waits.
Traffic simulate_traffic(const TrafficRequest& request,
                         const std::function<double(int shape, int count)>& batch_ms);

}  // namespace userbench
