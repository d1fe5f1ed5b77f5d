#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "userbench/callgrind.hpp"
#include "userbench/measurement.hpp"

namespace at {
class Tensor;
}
namespace torch::jit {
struct Module;
}

namespace userbench {

/// Makes the compiler compute `value`, and forget what it knows about memory.
template <class Value>
[[gnu::always_inline]] inline void do_not_optimize(const Value& value) {
  if constexpr (std::is_scalar_v<Value>) {
    asm volatile("" : : "r,m"(value) : "memory");
  } else {
    asm volatile("" : : "r"(&value) : "memory");
  }
}

/// A function that runs a body `number` times.
using Loop = std::function<void(std::int64_t number)>;

/// A value for a Timer's body. Timing passes it on as it is, and counting copies it into the
/// counted process. It is a tensor, a TorchScript module, a string, a plain value such as a number
/// or a struct of numbers, or a vector of plain values.
template <class Value>
struct CopyIfCallgrind {
  static_assert(
      !std::is_trivially_copyable_v<Value> || !requires(Value view) { view.data(); } ||
          requires { sizeof(std::tuple_size<Value>); },
      "a view would cross without its data; pass a std::string or a std::vector");

  Value value;
  /// Runs in the counted process before the value is loaded, to register a custom operator, say.
  void (*setup)() = nullptr;

  explicit CopyIfCallgrind(Value copied, void (*before_loading)() = nullptr)
      : value(std::move(copied)), setup(before_loading) {}
};
CopyIfCallgrind(const char*, void (*)() = nullptr) -> CopyIfCallgrind<std::string>;

namespace timer_detail {

template <class Body, class... Values>
void repeat(std::int64_t number, Body& body, Values&... values) {
  for (; number > 0; --number) {
    if constexpr (std::is_void_v<std::invoke_result_t<Body&, Values&...>>) {
      body(values...);
      asm volatile("" : : : "memory");
    } else {
      do_not_optimize(body(values...));
    }
  }
}

template <class Value>
concept Plain = std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value>;

template <Plain Value>
void save(const Value& value, std::string& bytes) {
  bytes.assign(reinterpret_cast<const char*>(&value), sizeof value);
}
template <Plain Value>
void load(Value& value, const std::string& bytes) {
  std::memcpy(&value, bytes.data(), sizeof value);
}

template <Plain Value>
void save(const std::vector<Value>& values, std::string& bytes) {
  bytes.assign(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
}
template <Plain Value>
void load(std::vector<Value>& values, const std::string& bytes) {
  values.resize(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
}

inline void save(const std::string& text, std::string& bytes) { bytes = text; }
inline void load(std::string& text, const std::string& bytes) { text = bytes; }

// These overloads are defined in userbench::torch.
void save(const at::Tensor& tensor, std::string& bytes);
void load(at::Tensor& tensor, const std::string& bytes);
void save(const torch::jit::Module& module, std::string& bytes);
void load(torch::jit::Module& module, const std::string& bytes);

struct Copy {
  std::string bytes;
  void (*setup)();
};

template <class Body, class... Values>
Loop loop_of(std::shared_ptr<std::tuple<Body, Values...>> call) {
  return [call = std::move(call)](std::int64_t number) {
    std::apply([number](auto&... parts) { timer_detail::repeat(number, parts...); }, *call);
  };
}

/// Runs the next value's setup, and gives its bytes.
using NextCopy = std::function<std::string()>;

/// Makes the loop again in the counted process.
template <class Body, class... Values>
Loop rebuild(const NextCopy& next) {
  auto call = std::make_shared<std::tuple<Body, Values...>>();
  std::apply([&](Body&, Values&... values) { (timer_detail::load(values, next()), ...); }, *call);
  return loop_of(std::move(call));
}

}  // namespace timer_detail

/// Called after each block, with the block's number of runs and its time in seconds.
using BlockCallback = std::function<void(std::int64_t number, double seconds)>;

struct BlockedOptions {
  double min_run_time = 0.2;
  BlockCallback callback;
};

struct AdaptiveOptions {
  /// Measuring stops once the interquartile range is below this fraction of the median.
  double threshold = 0.1;
  double min_run_time = 0.01;
  double max_run_time = 10;
  BlockCallback callback;
};

struct CallgrindOptions {
  std::int64_t number = 100;
  bool retain_out_file = false;
};

/// Times a callable, or counts its instructions.
///
///   userbench::Timer timer({.stmt = "x * x"}, [](const at::Tensor& x) { return x * x; },
///                          userbench::CopyIfCallgrind(at::rand({64})));
///   std::cout << timer.blocked_autorange() << timer.collect_callgrind();
///
/// What the body returns is never optimised away. LibTorch, if the program has it, runs on the
/// task's `num_threads` during a measurement. Bad options throw std::invalid_argument.
class Timer {
 public:
  /// The body is called with the values.
  template <class Body, class... Values>
  Timer(TaskSpec task, Body body, CopyIfCallgrind<Values>... values) : task_(std::move(task)) {
    const auto call =
        std::make_shared<std::tuple<Body, Values...>>(std::move(body), std::move(values.value)...);
    loop_ = timer_detail::loop_of(call);
    if constexpr (std::is_empty_v<Body> && std::is_default_constructible_v<Body>) {
      rebuild_ = timer_detail::rebuild<Body, Values...>;
      copies_ = [call, blank = std::vector<timer_detail::Copy>{{{}, values.setup}...}] {
        std::vector<timer_detail::Copy> copies = blank;
        auto copy = copies.begin();
        std::apply(
            [&](Body&, const Values&... each) { (timer_detail::save(each, copy++->bytes), ...); },
            *call);
        return copies;
      };
    }
  }

  /// Makes a Timer for a body that comes with its own loop. Its instructions cannot be counted.
  static Timer of_loop(TaskSpec task, Loop loop);

  /// Replaces the monotonic clock with one that returns seconds.
  Timer& set_clock(std::function<double()> clock);

  /// Times one block of `number` runs, after a hundredth as many runs to warm up.
  [[nodiscard]] Measurement timeit(std::int64_t number = 1'000'000) const;
  /// Times blocks long enough to hide the clock's cost, until they add up to `min_run_time`.
  [[nodiscard]] Measurement blocked_autorange(const BlockedOptions& options = {}) const;
  /// Times such blocks until their spread is below `threshold`, or they pass `max_run_time`.
  [[nodiscard]] Measurement adaptive_autorange(const AdaptiveOptions& options = {}) const;

  /// Starts this program again under Valgrind, where the body runs in place of main(). So the body
  /// must capture nothing, and sees only the values declared. Throws std::runtime_error when it
  /// cannot be counted.
  [[nodiscard]] CallgrindStats collect_callgrind(const CallgrindOptions& options = {}) const;
  /// Counts `repeats` loops in one start of Valgrind.
  [[nodiscard]] std::vector<CallgrindStats> collect_callgrind(const CallgrindOptions& options,
                                                              int repeats) const;

 private:
  Timer() = default;

  TaskSpec task_;
  Loop loop_;
  std::function<double()> clock_;
  Loop (*rebuild_)(const timer_detail::NextCopy&) = nullptr;
  std::function<std::vector<timer_detail::Copy>()> copies_;
};

/// Writes a summary that `userbench show`, `compare`, `history` and `report` read, with a case for
/// each TaskSpec. `suite` names it there. Throws std::runtime_error if it cannot be written.
void save_results(const std::filesystem::path& file, const std::string& suite,
                  const std::vector<Measurement>& measurements,
                  const std::vector<CallgrindStats>& counts = {});

}  // namespace userbench
