#include "models/runtime/saving.hpp"

#include <ATen/Context.h>

#include "models/runtime/inputs.hpp"
#include "models/runtime/model.hpp"
#include "models/spec/safetensors.hpp"

namespace userbench {
namespace {

void add_raw_tensors(const c10::IValue& value, const std::string& name,
                     std::vector<RawTensor>& all) {
  if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict())
      add_raw_tensors(entry.value(), entry.key().isString() ? entry.key().toStringRef() : "", all);
    return;
  }
  for (const at::Tensor& tensor : tensors_in({value})) {
    const at::Tensor dense = tensor.to_dense().contiguous();
    all.push_back({name.empty() || !value.isTensor() ? std::to_string(all.size()) : name,
                   std::string(c10::getDtypeNames(dense.scalar_type()).first),
                   dense.sizes().vec(),
                   {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()}});
  }
}

}  // namespace

void save_built_in_weights(const ModelDefinition& definition, const fs::path& file) {
  std::vector<RawTensor> tensors;
  for (const auto& [name, weight] : load_model(definition, {}, 1, false).model->weights())
    add_raw_tensors(weight.detach(), name, tensors);
  write_safetensors(file, tensors);
}

void save_inputs(const std::vector<InputSpec>& inputs, std::int64_t batch_size,
                 const fs::path& file) {
  at::manual_seed(kInputsSeed);
  const Arguments arguments = make_arguments(inputs, batch_size, at::kFloat);
  std::vector<RawTensor> tensors;
  for (std::size_t index = 0; index < arguments.values.size(); ++index)
    add_raw_tensors(arguments.values[index], arguments.names[index], tensors);
  write_safetensors(file, tensors);
}

}  // namespace userbench
