#include "models/runtime/plugins.hpp"

#include <dlfcn.h>

#include <cctype>

#include "base/text.hpp"
#include "models/runtime/eager_model.hpp"
#include "userbench/plugin.hpp"

namespace userbench {
namespace {

constexpr const char* kRebuild =
    "; rebuild it against LibTorch " TORCH_VERSION ", or choose another --worker";

std::optional<std::string> libtorch_named_in(const std::string& file) {
  std::string_view mark = plugin_detail::kMark;
  mark.remove_suffix(std::string_view(TORCH_VERSION).size());
  const std::string bytes = read_file(file);
  const std::size_t found = bytes.find(mark);
  if (found == std::string::npos) return std::nullopt;
  return printable(bytes.c_str() + found + mark.size());
}

/// Whether a loader's error mentions LibTorch. Mangled names put a length before each namespace.
bool names_libtorch(std::string_view error) {
  return std::ranges::any_of(
      std::array{"3c10", "2at", "5torch", "libtorch", "libc10"},
      [&](const char* part) { return error.find(part) != std::string_view::npos; });
}

void* open_plugin(const std::string& file) {
  const std::optional<std::string> version = libtorch_named_in(file);
  TORCH_CHECK(version.value_or(TORCH_VERSION) == TORCH_VERSION, file, " was built for LibTorch ",
              *version, kRebuild);
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  const std::string error = dlerror();
  const std::string_view cause =
      std::string_view(error).substr(error.starts_with(file) ? file.size() : 0);
  TORCH_CHECK(!names_libtorch(cause), file, " was built for another LibTorch", kRebuild, " (",
              error, ")");
  throw std::runtime_error("cannot load the plugin " + error);
}

const plugin_detail::Registry* models_in(void* library) {
  using Entry = decltype(&userbench_models_v1);
  const auto entry = reinterpret_cast<Entry>(dlsym(library, "userbench_models_v1"));
  return entry == nullptr ? nullptr : static_cast<const plugin_detail::Registry*>(entry());
}

}  // namespace

Plugins::Plugins(const std::vector<std::string>& files) {
  for (const std::string& file : files) libraries_.push_back(open_plugin(file));
}

void* Plugins::symbol(const char* name) const {
  for (void* library : libraries_)
    if (void* found = dlsym(library, name)) return found;
  return nullptr;
}

std::unique_ptr<Model> Plugins::make_model(const std::string& name, bool training) const {
  std::vector<std::string> names;
  for (void* library : libraries_) {
    const plugin_detail::Registry* models = models_in(library);
    if (models == nullptr) continue;
    for (const auto& [known, make] : *models) names.push_back(known);
    if (!models->contains(name)) continue;
    plugin_detail::Model made = models->at(name)();
    made.module->train(training);
    return std::make_unique<EagerModel>(std::move(made.module), std::move(made.run));
  }
  TORCH_CHECK(!libraries_.empty(), "unknown model '", name,
              "'; 'userbench list' shows those built in, and --plugin adds others");
  TORCH_CHECK(false, "no plugin has a model '", name, "'; ",
              names.empty() ? "register it with USERBENCH_MODEL" : suggest(name, names));
}

}  // namespace userbench
