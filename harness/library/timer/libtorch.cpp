#include "library/timer/libtorch.hpp"

#include <dlfcn.h>

#include "base/text.hpp"
#include "os/memory/memory.hpp"

// The declarations are weak, so that each is null in a program without LibTorch.
namespace at {
[[gnu::weak]] void set_num_threads(int);
[[gnu::weak]] int get_num_threads();
[[gnu::weak]] std::string show_config();
[[gnu::weak]] std::string get_cpu_capability();
}  // namespace at

namespace userbench {

// These are members of c10's classes, which cannot be declared again under their own names.
[[gnu::weak]] bool c10_grad_mode() asm("_ZN3c108GradMode10is_enabledEv");
[[gnu::weak]] void c10_set_grad_mode(bool) asm("_ZN3c108GradMode11set_enabledEb");
[[gnu::weak]] bool c10_inference_mode() asm("_ZN3c1013InferenceMode10is_enabledEv");

namespace {

bool has_libtorch() { return &at::show_config != nullptr; }

/// The rest of the line of `config` that follows `marker`.
std::optional<std::string> after(const std::string& config, std::string_view marker) {
  const std::size_t start = config.find(marker);
  if (start == std::string::npos) return std::nullopt;
  const std::size_t from = start + marker.size();
  return std::string(trim(config.substr(from, config.find('\n', from) - from)));
}

/// Removes the warning flags and the builder's paths, which are most of the text and say nothing.
std::string without_clutter(const std::string& options) {
  std::vector<std::string> kept;
  for (const std::string& entry : split(options, ',')) {
    if (entry.starts_with("CUDA_FLAGS=")) continue;
    std::vector<std::string> words = split(entry, ' ');
    std::erase_if(words, [](const std::string& word) {
      return word.starts_with("-W") || word == "-isystem" || word.find('/') != std::string::npos;
    });
    if (!words.empty()) kept.push_back(join(words, " "));
  }
  return join(kept, ", ");
}

}  // namespace

ThreadCountScope::ThreadCountScope(int threads) {
  if (!has_libtorch()) return;
  before_ = at::get_num_threads();
  at::set_num_threads(threads);
}

ThreadCountScope::~ThreadCountScope() {
  if (before_) at::set_num_threads(*before_);
}

bool records_gradients() { return &c10_grad_mode == nullptr || c10_grad_mode(); }

void set_records_gradients(bool records) {
  if (&c10_set_grad_mode != nullptr) c10_set_grad_mode(records);
}

bool is_in_inference_mode() { return &c10_inference_mode != nullptr && c10_inference_mode(); }

Fields describe_loaded_libtorch() {
  if (!has_libtorch()) return {};
  const std::string config = at::show_config();
  const std::string options = without_clutter(after(config, "Build settings:").value_or(""));
  const auto option = [&](const std::string& name) -> std::optional<std::string> {
    for (const std::string& entry : split(options, ','))
      if (entry.starts_with(name + '=')) return entry.substr(name.size() + 1);
    return std::nullopt;
  };
  return {
      {"pytorch_version", known_or_null(option("TORCH_VERSION"))},
      {"pytorch_git_version", option("COMMIT_SHA").value_or("Unknown")},
      {"pytorch_library",
       known_or_null(library_at(reinterpret_cast<const void*>(&at::show_config)))},
      {"pytorch_build_type", known_or_null(option("BUILD_TYPE"))},
      {"pytorch_build_options", options},
      {"pytorch_compiler", known_or_null(after(config, "\n  - "))},
      {"pytorch_cpu_capability", at::get_cpu_capability()},
      {"mkl_version", known_or_null(after(config, "Math Kernel Library Version"))},
      {"onednn_version", known_or_null(after(config, "MKL-DNN "))},
      {"openmp_library", known_or_null(library_at(dlsym(RTLD_DEFAULT, "omp_get_max_threads")))},
  };
}

std::string instruction_set() {
  if (has_libtorch()) return at::get_cpu_capability();
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f")) return "AVX512";
  return __builtin_cpu_supports("avx2") ? "AVX2" : "DEFAULT";
}

}  // namespace userbench
