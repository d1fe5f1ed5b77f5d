#include "engines/onnxruntime/sessions.hpp"

#include <fmt/ranges.h>
#include <sched.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/machine/topology.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

/// ONNX Runtime has its own threads, so they follow OpenMP's variable only because of this.
std::vector<std::vector<int>> cores_to_bind() try {
  const std::string binding = lowercase(environment_variables()["OMP_PROC_BIND"]);
  if (binding.empty() || binding == "false") return {};
  std::vector<std::vector<int>> cores;
  for (int last = -1; const Cpu& cpu : usable_cpus()) {
    if (std::exchange(last, cpu.core) != cpu.core) cores.emplace_back();
    cores.back().push_back(cpu.id);
  }
  return cores;
} catch (const InputError&) {
  return {};  // this build cannot tell the cores
}

}  // namespace

SessionMaker::SessionMaker(ModelDefinition definition, int threads)
    : definition_(std::move(definition)), threads_(threads), cores_(cores_to_bind()) {}

Ort::Session SessionMaker::open(Ort::SessionOptions options) const {
  options.SetIntraOpNumThreads(threads_);
  for (const std::string& plugin : definition_.plugins)
    options.RegisterCustomOpsLibrary(plugin.c_str());
  std::vector<std::string> places;
  for (std::size_t thread = 1; !cores_.empty() && std::cmp_less(thread, threads_); ++thread) {
    // ONNX Runtime counts CPUs from 1.
    const auto numbers = mapped(cores_[thread % cores_.size()], [](int cpu) { return cpu + 1; });
    places.push_back(fmt::to_string(fmt::join(numbers, ",")));
  }
  if (!places.empty())
    options.AddConfigEntry("session.intra_op_thread_affinities", join(places, ";").c_str());
  return {environment_, definition_.file.c_str(), options};
}

void SessionMaker::bind_calling_thread() const {
  if (cores_.empty()) return;
  cpu_set_t cpus{};
  for (const int cpu : cores_.front()) CPU_SET(static_cast<std::size_t>(cpu), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

}  // namespace userbench
