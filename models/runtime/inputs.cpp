#include "models/runtime/inputs.hpp"

#include <ATen/ATen.h>

#include "base/sequences.hpp"
#include "library/tensors/dtypes.hpp"
#include "models/runtime/archive.hpp"

namespace userbench {
namespace {

at::Tensor draw_tensor(const InputSpec& spec, std::int64_t batch_size) {
  const at::ScalarType dtype = dtype_named(spec.dtype);
  Sizes shape = spec.shape;
  std::ranges::replace(shape, kBatchDimension, batch_size);
  if (spec.fill) return at::full(shape, *spec.fill, dtype);
  if (c10::isFloatingType(dtype) || c10::isComplexType(dtype)) {
    // LibTorch cannot draw 8-bit floats.
    const at::Tensor tensor = at::empty(shape, c10::isFloat8Type(dtype) ? at::kFloat : dtype);
    return (spec.range ? tensor.uniform_(spec.range->first, spec.range->second) : tensor.normal_())
        .to(dtype);
  }
  const auto [low, high] =
      spec.range.value_or(std::pair(0, dtype == at::kBool ? 2 : kDefaultIntegerLimit));
  return at::randint(static_cast<std::int64_t>(low), static_cast<std::int64_t>(high), shape,
                     at::kLong)
      .to(dtype);
}

c10::IValue as_value(const Scalar& scalar) {
  return std::visit(
      []<class Held>(const Held& held) {
        if constexpr (std::is_same_v<Held, std::monostate>) {
          return c10::IValue();
        } else {
          return c10::IValue(held);
        }
      },
      scalar);
}

c10::IValue make_value(const InputSpec& spec, std::int64_t batch_size, at::ScalarType usual) {
  if (!spec.file.empty())
    return map_tensors(read_saved_value(spec.file), [](const at::Tensor& x) { return x.detach(); });
  if (spec.kind == InputSpec::Kind::kValue) return as_value(spec.value);
  if (spec.kind == InputSpec::Kind::kTensor) {
    const at::Tensor tensor = draw_tensor(spec, batch_size);
    return spec.follows_model ? tensor.to(usual) : tensor;
  }
  const Arguments items = make_arguments(spec.items, batch_size, usual);
  // A list can be a tuple here, as bind_to_method() gives each the type that the model declares.
  if (spec.kind != InputSpec::Kind::kDict) return c10::ivalue::Tuple::create(items.values);
  c10::impl::GenericDict dict(c10::StringType::get(), c10::AnyType::get());
  for (std::size_t index = 0; index < items.values.size(); ++index)
    dict.insert(items.names[index], items.values[index]);
  return dict;
}

}  // namespace

Arguments make_arguments(const std::vector<InputSpec>& specs, std::int64_t batch_size,
                         at::ScalarType usual) {
  return {mapped(specs, [&](const InputSpec& spec) { return make_value(spec, batch_size, usual); }),
          mapped(specs, &InputSpec::name)};
}

}  // namespace userbench
