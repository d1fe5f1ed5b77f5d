#include "models/runtime/archive.hpp"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/pickle.h>

namespace userbench {
namespace {

std::vector<std::string> records_of(const std::string& file) {
  try {
    return caffe2::serialize::PyTorchStreamReader(file).getAllRecords();
  } catch (const c10::Error& error) {
    const bool is_newer =
        std::string_view(error.what()).find("file with version") != std::string_view::npos;
    throw std::runtime_error(
        file + (is_newer ? " is from a newer PyTorch than this LibTorch; export it with an older "
                           "one, or use scripts/build_worker"
                         : " is cut off, or is no PyTorch archive; copy or export it again"));
  }
}

c10::IValue read_saved_value(const std::string& file) {
  records_of(file);
  const std::string bytes = read_file(file);
  try {
    return torch::jit::pickle_load({bytes.begin(), bytes.end()});
  } catch (const std::exception&) {
    return {};  // a class that only Python can rebuild, such as OrderedDict
  }
}

}  // namespace

void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    tensors.push_back(value.toTensor());
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) collect_tensors(item, tensors);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect_tensors(item, tensors);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) collect_tensors(entry.value(), tensors);
  }
}

std::vector<at::Tensor> read_saved_tensors(const std::string& file) {
  std::vector<at::Tensor> tensors;
  if (std::ranges::count(records_of(file), "constants.pkl") == 0)
    collect_tensors(read_saved_value(file), tensors);
  return tensors;
}

void check_model_archive(const std::string& file, ModelFormat format) {
  const std::vector<std::string> records = records_of(file);
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(
        records, [&](const std::string& record) { return record.starts_with(start); });
  };
  if (has("data/aotinductor/")) {
    TORCH_CHECK(format == ModelFormat::kCompiled, file,
                " is an AOTInductor package; rename it to end in .pt2");
    return;
  }
  TORCH_CHECK(!has("models/") && !has("serialized_exported_program"), file,
              " is a torch.export archive that was never compiled; use "
              "torch._inductor.aoti_compile_and_package, or scripts/export_model.py");
  TORCH_CHECK(has("constants.pkl") || has("bytecode.pkl"), file,
              " is a state dict or a pickled module, which holds no code; export the model with "
              "scripts/export_model.py, or give a built-in model these --weights");
  TORCH_CHECK(
      format == ModelFormat::kScript || (format == ModelFormat::kLite && has("bytecode.pkl")), file,
      " is a TorchScript model; rename it to end in .pt");
}

at::Tensor read_tensor(const std::string& file) {
  const c10::IValue saved = read_saved_value(file);
  TORCH_CHECK(saved.isTensor(), file,
              " does not hold one tensor; write it with torch.save(tensor, path)");
  return saved.toTensor();
}

NamedTensors read_tensor_dict(const std::string& file) {
  const c10::IValue saved = read_saved_value(file);
  TORCH_CHECK(
      saved.isGenericDict(), file,
      " does not hold a plain dict; write it with torch.save(dict(model.state_dict()), path)");
  NamedTensors tensors;
  for (const auto& entry : saved.toGenericDict()) {
    if (entry.key().isString() && entry.value().isTensor())
      tensors.emplace(entry.key().toStringRef(), entry.value().toTensor().detach());
  }
  return tensors;
}

}  // namespace userbench
