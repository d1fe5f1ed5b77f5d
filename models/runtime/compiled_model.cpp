#include "models/runtime/compiled_model.hpp"

#include <link.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <cstdlib>
#include <numeric>

#include "base/json.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "models/runtime/archive.hpp"

namespace userbench {
namespace {

/// A call spec is PyTorch's JSON for the pair of a call's positional arguments and its keywords.
std::vector<std::string> keywords_in(const std::string& call_spec) {
  const Json keywords = Json::parse(call_spec).at(1).at("children_spec").at(1).at("context");
  return Json::parse(keywords.get<std::string>());
}

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* all) {
        static_cast<std::set<std::string>*>(all)->emplace(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

class CompiledModel : public Model {
 public:
  CompiledModel(const std::string& file, std::size_t callers)
      : package_(file, "model", /*run_single_threaded=*/false, callers),
        modules_(read_record(file, "extra/userbench_modules.json")) {}

  /// A package takes the tensors of its keywords in their exported order. Other values are fixed.
  [[nodiscard]] Values bind(const Arguments& arguments) const override {
    std::vector<std::size_t> order(arguments.values.size());
    std::iota(order.begin(), order.end(), 0);
    const auto place_of = [&](std::size_t index) -> std::ptrdiff_t {
      const std::string& name = arguments.names[index];
      if (name.empty()) return -1;
      TORCH_CHECK(has_item(keywords_, name), "the package has no keyword '", name, "'; ",
                  keywords_.empty() ? "give its inputs by position" : suggest(name, keywords_));
      return std::ranges::find(keywords_, name) - keywords_.begin();
    };
    std::ranges::for_each(order, place_of);
    std::ranges::stable_sort(order, {}, place_of);
    const std::vector<at::Tensor> tensors =
        tensors_in(mapped(order, [&](std::size_t index) { return arguments.values[index]; }));
    return {tensors.begin(), tensors.end()};
  }
  std::vector<at::Tensor> run(const Values& inputs) override {
    return package_.run(tensors_in(inputs));
  }

  [[nodiscard]] ModelMap map() const override {
    if (modules_.empty()) {
      return {.module_note =
                  "This package hides its modules; export it with 'userbench export-model "
                  "--instrument' to see them."};
    }
    ModelMap map{.marks_kernels = true};
    for (const Json& module : Json::parse(modules_))
      map.modules.add(module.at(0).get<std::string>(), module.at(1).get<std::string>());
    return map;
  }

 private:
  torch::inductor::AOTIModelPackageLoader package_;
  /// The JSON list of paths and classes that our own export adds.
  std::string modules_;
  std::vector<std::string> keywords_ = keywords_in(package_.get_call_spec().front());
};

}  // namespace

std::unique_ptr<Model> load_compiled_model(const std::string& file, std::size_t callers) {
  // Without this check, a package treats any input as if it had the exported shape.
  setenv("AOTI_RUNTIME_CHECK_INPUTS", "1", /*overwrite=*/0);
  const std::set<std::string> before = loaded_libraries();
  auto model = std::make_unique<CompiledModel>(file, callers);
  // LibTorch unpacks the package, weights and all, to a folder that a killed worker would leave.
  for (const std::string& library : loaded_libraries()) {
    const std::size_t end = library.find("/data/aotinductor/");
    if (end == std::string::npos || before.contains(library)) continue;
    const fs::path root = library.substr(0, end);
    fs::remove_all(root / "data");
    std::error_code not_empty;
    if (fs::remove(root, not_empty) && root.parent_path() != fs::temp_directory_path())
      fs::remove(root.parent_path(), not_empty);
  }
  return model;
}

}  // namespace userbench
