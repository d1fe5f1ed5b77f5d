#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <stdexcept>

#include "base/json.hpp"
#include "library/counting/counting_process.hpp"
#include "library/counting/counting_server.hpp"
#include "library/counting/counting_wire.hpp"
#include "library/timer/libtorch.hpp"
#include "userbench/timer.hpp"

// A callable cannot be saved, but one that captures nothing is only code. So the program starts
// itself again, and is told where in it that code is.
namespace userbench {
namespace {

constexpr const char* kServeVariable = "USERBENCH_SERVE_COUNTS";

const link_map& holder_of(const void* code) {
  Dl_info unused{};
  link_map* holder = nullptr;
  if (dladdr1(code, &unused, reinterpret_cast<void**>(&holder), RTLD_DL_LINKMAP) == 0)
    throw std::runtime_error("cannot count code that is in no file, or in a static program");
  return *holder;
}

/// Encodes a function as its library, which is "" for the program, and its offset there.
template <class Function>
Json place_of(Function* function) {
  if (function == nullptr) return nullptr;
  const link_map& holder = holder_of(reinterpret_cast<const void*>(function));
  return Json::array({holder.l_name, reinterpret_cast<std::uintptr_t>(function) - holder.l_addr});
}

template <class Function>
Function* function_at(const Json& place) {
  const std::string library = place.at(0);
  void* handle = dlopen(library.empty() ? nullptr : library.c_str(), RTLD_NOW);
  link_map* holder = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&holder)) != 0)
    throw std::runtime_error(dlerror());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<Function*>(holder->l_addr + place.at(1).get<std::uintptr_t>());
}

std::string copy_file_name(std::size_t index) { return "value." + std::to_string(index); }

void run_task(const std::string& text, const std::function<void(const Loop&)>& count) {
  const Json task = Json::parse(text);
  set_records_gradients(task.at("gradients"));
  std::size_t loaded = 0;
  const timer_detail::NextCopy next = [&] {
    if (const Json& setup = task.at("setups").at(loaded); !setup.is_null())
      function_at<void()>(setup)();
    return read_file(counting::shared_file(copy_file_name(loaded++)));
  };
  count(function_at<Loop(const timer_detail::NextCopy&)>(task.at("rebuild"))(next));
}

/// Initializers run in the order of linking, so this one follows those of the program's own files.
[[gnu::constructor]] void serve_in_place_of_main() {
  if (secure_getenv(kServeVariable) == nullptr) return;
  unsetenv(kServeVariable);
  serve_counts(run_task);
}

}  // namespace

CallgrindStats Timer::collect_callgrind(const CallgrindOptions& options) const {
  return std::move(collect_callgrind(options, 1).front());
}

std::vector<CallgrindStats> Timer::collect_callgrind(const CallgrindOptions& options,
                                                     int repeats) const {
  if (options.number < 1 || repeats < 1 || task_.num_threads < 1)
    throw std::invalid_argument("number, repeats and num_threads must be 1 or more");
  if (rebuild_ == nullptr) {
    throw std::runtime_error(
        "the counted process cannot see what a body captures; use a lambda without captures, and "
        "pass each value to the Timer in a CopyIfCallgrind");
  }
  if (is_in_inference_mode())
    throw std::runtime_error(
        "InferenceMode cannot reach the counted process; put its guard in the body");
  // In a library that is loaded later, the counted process would run main() for real.
  if (*holder_of(reinterpret_cast<const void*>(&serve_in_place_of_main)).l_name != '\0')
    throw std::runtime_error(
        "to count, link userbench into the program, not into a shared library");

  CountingProcess process({program_path()}, {{kServeVariable, "1"}});
  Json setups = Json::array();
  for (const timer_detail::Copy& copy : copies_()) {
    write_file_quickly(process.folder() / copy_file_name(setups.size()), copy.bytes);
    setups.push_back(place_of(copy.setup));
  }
  const std::string task = dump_line(
      {{"rebuild", place_of(rebuild_)}, {"setups", setups}, {"gradients", records_gradients()}});
  std::vector<CallgrindStats> all =
      process.count({task, options.number, repeats, task_.num_threads}).repeats;
  for (CallgrindStats& stats : all) {
    stats.task_spec = task_;
    if (!options.retain_out_file) stats.callgrind_out = std::string();
  }
  return all;
}

}  // namespace userbench
