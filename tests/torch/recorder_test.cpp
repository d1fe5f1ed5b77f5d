#include "torch/recorder.hpp"

#include <ATen/ops/alias.h>
#include <ATen/ops/empty.h>
#include <ATen/record_function.h>

#include <thread>

#include "profile/key_averages.hpp"
#include "tests/unit/support.hpp"

namespace userbench {
namespace {

using Calls = std::map<std::string, std::int64_t>;

Calls calls_in(Recorder& recorder) {
  Calls calls;
  for (const ProfileRow& row : key_averages(recorder.timeline()).rows) calls[row.name] = row.calls;
  return calls;
}

}  // namespace

TEST_CASE("only what runs during a recording is recorded") {
  const at::Tensor tensor = at::empty({1});
  Recorder recorder;
  for (int round = 0; round < 2; ++round) {
    at::empty({1});
    const Recorder::Recording recording(recorder);
    at::alias(tensor);
  }
  CHECK(calls_in(recorder) == Calls{{"aten::alias", 2}});
  CHECK_FALSE(at::hasCallbacks());
}

TEST_CASE("every thread is recorded, also one that has ended, over many chunks") {
  constexpr int kCalls = 40'000;
  const at::Tensor tensor = at::empty({1});
  Recorder recorder;
  {
    const Recorder::Recording recording(recorder);
    const auto work = [&] {
      for (int call = 0; call < kCalls; ++call) at::alias(tensor);
    };
    const std::jthread first(work);
    const std::jthread second(work);
    work();
  }
  CHECK(calls_in(recorder) == Calls{{"aten::alias", 3 * kCalls}});
  CHECK(recorder.timeline().thread_names.size() == 3);
  CHECK(recorder.bytes() > 3 * kCalls * 16);
}

TEST_CASE("labels that reuse an address keep their own names, and close on exceptions") {
  Recorder recorder;
  {
    const Recorder::Recording recording(recorder);
    for (const char* label : {"a", "b", "a"}) {
      CHECK_THROWS([&] {
        RECORD_USER_SCOPE(label);
        throw std::runtime_error(label);
      }());
    }
  }
  CHECK(calls_in(recorder) == Calls{{"a", 2}, {"b", 1}});
  CHECK(recorder.timeline().events.front().category == Category::kAnnotation);
}

TEST_CASE("an event that ends on another thread is counted as dropped and harms no other") {
  Recorder recorder;
  {
    const Recorder::Recording recording(recorder);
    RECORD_USER_SCOPE("outer");
    at::RecordFunction handed_over(at::RecordScope::USER_SCOPE);
    handed_over.before("handed over");
    std::jthread([&] { handed_over.end(); }).join();
  }
  CHECK(calls_in(recorder) == Calls{{"outer", 1}});
  CHECK(recorder.timeline().dropped_events == 1);
}

TEST_CASE("a second recording at once is refused") {
  Recorder recorder;
  const Recorder::Recording recording(recorder);
  CHECK_THROWS_AS(Recorder::Recording(recorder), std::logic_error);
}

}  // namespace userbench
