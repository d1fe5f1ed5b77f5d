#include "models/runtime/inputs.hpp"

#include "base/sequences.hpp"
#include "library/tensors/dtypes.hpp"
#include "models/runtime/archive.hpp"

namespace userbench {
namespace {

torch::Tensor make_input(const InputSpec& spec, std::int64_t batch_size) {
  if (!spec.file.empty()) return read_tensor(spec.file).detach();
  const torch::Dtype dtype = dtype_named(spec.dtype);
  Sizes shape = spec.shape;
  std::ranges::replace(shape, kBatchDimension, batch_size);
  if (spec.fill) return torch::full(shape, *spec.fill, dtype);
  if (c10::isFloatingType(dtype)) {
    return spec.range ? torch::empty(shape, dtype).uniform_(spec.range->first, spec.range->second)
                      : torch::randn(shape, dtype);
  }
  const auto [low, high] =
      spec.range.value_or(std::pair{0.0, dtype == torch::kBool ? 2.0 : kDefaultIntegerLimit});
  return torch::randint(static_cast<std::int64_t>(low), static_cast<std::int64_t>(high), shape,
                        torch::kLong)
      .to(dtype);
}

}  // namespace

std::vector<torch::Tensor> make_inputs(const std::vector<InputSpec>& specs,
                                       std::int64_t batch_size) {
  return mapped(specs, [&](const InputSpec& spec) { return make_input(spec, batch_size); });
}

}  // namespace userbench
