// Usage: profiler-benchmark CALLS
// Times that many additions of tiny tensors three ways, in turns, and prints JSON lines of seconds.

#include <ATen/ops/add.h>
#include <ATen/ops/ones.h>
#include <fmt/format.h>

#include "base/errors.hpp"
#include "os/time/clock.hpp"
#include "userbench/profiler.hpp"

namespace userbench {
namespace {

constexpr int kRounds = 15;

double time_calls(int calls) {
  static const at::Tensor tensor = at::ones({4});
  const Clock::time_point start = Clock::now();
  for (int call = 0; call < calls; ++call) at::add(tensor, tensor);
  return seconds_since(start);
}

double time_with_empty_callback(int calls) {
  const at::CallbackHandle callback = at::addGlobalCallback(at::RecordFunctionCallback(
      [](const at::RecordFunction&) { return std::unique_ptr<at::ObserverContext>(); },
      [](const at::RecordFunction&, at::ObserverContext*) {}));
  const double seconds = time_calls(calls);
  at::removeCallback(callback);
  return seconds;
}

void run_round(int calls) {
  const double plain = time_calls(calls);
  const double empty = time_with_empty_callback(calls);
  Profiler profiler({.max_events = 2L * calls});
  const double recorded = time_calls(calls);
  const Clock::time_point stop = Clock::now();
  const std::string table = profiler.table();
  const double to_table = seconds_since(stop);
  TORCH_CHECK(table.find(fmt::format(" {} events", calls)) != std::string::npos, table);
  fmt::println(R"({{"plain": {}, "empty": {}, "recorded": {}, "to_table": {}}})", plain, empty,
               recorded, to_table);
}

}  // namespace
}  // namespace userbench

int main(int argc, char** argv) try {
  for (int round = 0; round < userbench::kRounds; ++round)
    userbench::run_round(std::stoi(argc == 2 ? argv[1] : ""));
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
