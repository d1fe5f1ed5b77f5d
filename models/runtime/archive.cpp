#include "models/runtime/archive.hpp"

#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/import_read.h>

#include <fstream>

#include "base/errors.hpp"
#include "models/runtime/values.hpp"

namespace userbench {
namespace {

using namespace std::string_view_literals;

constexpr const char* kPackageFolder = "data/aotinductor/";

/// The packages of PyTorch 2.6 and 2.7 lack the root folder that its own reader requires.
bool is_rootless_package(const std::string& file) {
  // A zip file's first header ends with the name's length, that of some padding, and the name.
  constexpr std::size_t kNameLengthAt = 26;
  constexpr std::string_view kEnd = "\7\0\0\0version"sv;
  std::string start(kNameLengthAt + kEnd.size(), '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start.starts_with("PK") && start.ends_with(kEnd);
}

std::vector<std::string> records_of(const std::string& file) {
  if (is_rootless_package(file)) return {kPackageFolder};
  try {
    return caffe2::serialize::PyTorchStreamReader(file).getAllRecords();
  } catch (const c10::Error& error) {
    const bool is_newer =
        std::string_view(error.what()).find("file with version") != std::string_view::npos;
    throw std::runtime_error(
        file + (is_newer ? " is from a newer PyTorch than this LibTorch; export it with an older "
                           "one, or name a --worker that is built against that PyTorch"
                         : " is cut off, or is not a PyTorch archive; copy or export it again"));
  }
}

std::string pickles_of(const std::string& file) {
  return read_record(file, "data.pkl") + read_record(file, "constants.pkl");
}

/// Returns nothing for a class that only Python can rebuild, such as OrderedDict.
std::optional<c10::IValue> try_reading_value(const std::string& file) {
  records_of(file);
  caffe2::serialize::PyTorchStreamReader reader(file);
  try {
    return torch::jit::readArchiveAndTensors("data", "", "", std::nullopt, std::nullopt, at::kCPU,
                                             reader);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

c10::IValue read_saved_value(const std::string& file) {
  const std::optional<c10::IValue> value = try_reading_value(file);
  if (value) return *value;
  throw Failure(
      "{} holds a class that only Python can rebuild; save tensors and numbers in plain lists, "
      "tuples and dicts",
      file);
}

void require_whole_records(const std::string& file, const std::vector<at::Tensor>& tensors) {
  caffe2::serialize::PyTorchStreamReader reader(file);
  std::size_t saved_bytes = 0;
  for (const std::string& name : reader.getAllRecords())
    if (name.starts_with("data/")) saved_bytes += reader.getRecordSize(name);
  std::map<const void*, std::size_t> storages;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.defined() && tensor.has_storage() && tensor.is_cpu())
      storages[tensor.storage().data()] = tensor.storage().nbytes();
  }
  std::size_t needed_bytes = 0;
  for (const auto& [address, bytes] : storages) needed_bytes += bytes;
  if (saved_bytes < needed_bytes) {
    throw Failure("{} lacks {} bytes of its tensors; copy or export it again", file,
                  needed_bytes - saved_bytes);
  }
}

std::string read_record(const std::string& file, const std::string& name) {
  if (is_rootless_package(file)) return "";
  caffe2::serialize::PyTorchStreamReader reader(file);
  if (!reader.hasRecord(name)) return "";
  const auto [data, size] = reader.getRecord(name);
  return {static_cast<const char*>(data.get()), size};
}

std::string saved_device(const std::string& file) {
  const std::string pickle = pickles_of(file);
  // A pickled text follows its length, which has four bytes.
  for (const std::string_view start : {"\0\0\0cuda:"sv, "\0\0\0xpu:"sv, "\0\0\0mps:"sv}) {
    if (const std::size_t found = pickle.find(start); found != std::string::npos && found > 0)
      return pickle.substr(found + 3, static_cast<unsigned char>(pickle[found - 1]));
  }
  return "";
}

bool has_quantized_layers(const std::string& file) {
  return pickles_of(file).find("torch.classes.quantized") != std::string::npos;
}

std::vector<at::Tensor> read_saved_tensors(const std::string& file) {
  std::vector<at::Tensor> tensors;
  if (std::ranges::count(records_of(file), "constants.pkl") == 0)
    collect_tensors(try_reading_value(file).value_or(c10::IValue()), tensors);
  return tensors;
}

void check_model_archive(const std::string& file, ModelFormat format) {
  const std::vector<std::string> records = records_of(file);
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(
        records, [&](const std::string& record) { return record.starts_with(start); });
  };
  if (has(kPackageFolder)) {
    TORCH_CHECK(format == ModelFormat::kCompiled, file,
                " is an AOTInductor package; rename it to end in .pt2");
    return;
  }
  TORCH_CHECK(!has("models/") && !has("serialized_exported_program"), file,
              " is a torch.export archive that was never compiled; use "
              "torch._inductor.aoti_compile_and_package, or 'userbench export-model'");
  TORCH_CHECK(has("constants.pkl") || has("bytecode.pkl"), file,
              " is a state dict or a pickled module, which holds no code; export the model with "
              "'userbench export-model', or give a built-in model these --weights");
  TORCH_CHECK(
      format == ModelFormat::kScript || (format == ModelFormat::kLite && has("bytecode.pkl")), file,
      " is a TorchScript model; rename it to end in .pt");
}

at::Tensor read_tensor(const std::string& file) {
  const c10::IValue saved = try_reading_value(file).value_or(c10::IValue());
  TORCH_CHECK(saved.isTensor(), file,
              " does not hold one tensor; write it with torch.save(tensor, path)");
  return saved.toTensor();
}

NamedTensors read_tensor_dict(const std::string& file) {
  const c10::IValue saved = try_reading_value(file).value_or(c10::IValue());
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
