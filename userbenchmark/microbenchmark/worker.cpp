#include "userbenchmark/microbenchmark/worker.hpp"

#include <c10/util/Type.h>
#include <dlfcn.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/import.h>

#include "base/json.hpp"
#include "models/runtime/archive.hpp"
#include "models/runtime/plugins.hpp"
#include "userbench/suite.hpp"

namespace userbench {
namespace {

const std::vector<suite_detail::Case>& registered_cases(const std::string& library) {
  static const std::vector<suite_detail::Case> none;
  const auto entry = reinterpret_cast<decltype(&userbench_cases_v1)>(
      Plugins({library}).symbol("userbench_cases_v1"));
  return entry == nullptr ? none : *static_cast<decltype(&none)>(entry());
}

/// A snippet is not linked, so this is where a function without a body shows.
void* open_snippet(const std::string& library) {
  if (void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
  constexpr std::string_view kMark = "undefined symbol: ";
  const std::string error = dlerror();
  const std::size_t found = error.find(kMark);
  TORCH_CHECK(found != std::string::npos, "cannot load the snippet: ", error);
  const std::string name = error.substr(found + kMark.size());
  TORCH_CHECK(false, "nothing defines ",
              name.starts_with("_Z") ? c10::demangle(name.c_str()) : name,
              "; define it in --global-setup");
}

void run_plugin_case(const LoadRequest& request, Bench& bench) {
  const Json wanted = Json::parse(request.definition);
  const std::string library = wanted.at("library");
  for (const suite_detail::Case& each : registered_cases(library)) {
    if (wanted.at("suite") != each.suite || wanted.at("name") != each.name) continue;
    each.run(bench);
    return;
  }
  throw std::runtime_error("the plugin has changed, and no longer has this case");
}

void run_snippet(const LoadRequest& request, Bench& bench) {
  using Entry = void (*)(std::size_t, void* const*, const std::function<void(const Loop&)>&);
  const Json definition = Json::parse(request.definition);
  // The snippet is loaded first, as it may register an operator that a model calls.
  const auto entry =
      reinterpret_cast<Entry>(dlsym(open_snippet(definition.at("library")), "userbench_snippet"));
  TORCH_CHECK(entry != nullptr, "the snippet's braces do not match");
  std::deque<at::Tensor> tensors;
  std::deque<torch::jit::Module> modules;
  std::vector<void*> globals;
  for (const Json& global : definition.at("globals")) {
    const std::string file = global.at("file");
    if (global.at("is_module")) {
      check_model_archive(file, ModelFormat::kScript);
      globals.push_back(&modules.emplace_back(torch::jit::load(file, at::kCPU)));
    } else {
      globals.push_back(&tensors.emplace_back(read_tensor(file)));
    }
  }
  entry(definition.at("statement"), globals.data(),
        [&](const Loop& loop) { bench.run_loop(loop); });
}

}  // namespace

void add_library_halves(WorkerHalves& halves) {
  halves.microbenchmarks["plugin"] = run_plugin_case;
  halves.microbenchmarks["timeit"] = run_snippet;
}

std::string list_plugin_cases(const std::string& library) try {
  Json cases = Json::array();
  for (const suite_detail::Case& each : registered_cases(library))
    cases.push_back(Json::array({each.suite, each.name}));
  return dump_line(cases);
} catch (const c10::Error& error) {
  throw std::runtime_error(error.what_without_backtrace());
}

}  // namespace userbench
