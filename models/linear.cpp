#include "models/linear.hpp"

#include <ATen/core/dispatch/Dispatcher.h>

namespace userbench {
namespace {

/// These operators have no C++ function of their own.
c10::OperatorHandle operator_named(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
}

c10::IValue call_operator(const c10::OperatorHandle& handle, torch::jit::Stack arguments) {
  handle.callBoxed(arguments);
  return std::move(arguments.front());
}

/// oneDNN has 16-bit kernels only for some CPUs.
bool has_kernels_for(at::ScalarType dtype) {
  if (dtype != at::kBFloat16 && dtype != at::kHalf) return dtype == at::kFloat;
  const char* question = dtype == at::kHalf ? "mkldnn::_is_mkldnn_fp16_supported"
                                            : "mkldnn::_is_mkldnn_bf16_supported";
  return call_operator(operator_named(question), {}).toBool();
}

Tensor quantized_by_row(const Tensor& matrix) {
  constexpr double kLargestInt8 = 127;
  const Tensor scales = (matrix.abs().amax(1) / kLargestInt8).clamp_min(1e-12).to(torch::kDouble);
  return torch::quantize_per_channel(matrix, scales, torch::zeros_like(scales, torch::kLong), 0,
                                     torch::kQInt8);
}

}  // namespace

Linear::Linear(const Tensor& weight, const Tensor& bias, Weight kind)
    : Layer(kind == Weight::kTransposed ? "Conv1D" : "Linear"),
      kind_(kind),
      weight_(kind == Weight::kTied ? weight : attach("weight", weight)),
      bias_(bias.defined() ? attach("bias", bias) : bias),
      elements_(weight.numel()) {}

Tensor Linear::forward(const Tensor& input) {
  const ModuleScope scope(*this);
  if (packed_.isNone()) return torch::linear(input, matrix(), bias_);
  static const c10::OperatorHandle in_floats = operator_named("mkldnn::_linear_pointwise");
  static const c10::OperatorHandle in_int8 = operator_named("quantized::linear_dynamic");
  // Without the reduced range, sums overflow on a CPU that lacks VNNI.
  if (!packed_.isTensor())
    return call_operator(in_int8, {input, packed_, /*reduce_range=*/true}).toTensor();
  return call_operator(in_floats,
                       {input, packed_, bias_.defined() ? c10::IValue(bias_) : c10::IValue(),
                        "none", c10::List<std::optional<at::Scalar>>(), ""})
      .toTensor();
}

void Linear::pack(bool quantizes) {
  const Tensor plain = matrix().detach().contiguous();
  if (quantizes) {
    packed_ = call_operator(
        operator_named("quantized::linear_prepack"),
        {quantized_by_row(plain), bias_.defined() ? c10::IValue(bias_.detach()) : c10::IValue()});
  } else if (has_kernels_for(plain.scalar_type())) {
    packed_ =
        call_operator(operator_named("mkldnn::_reorder_linear_weight"), {plain, c10::IValue()});
  } else {
    return;
  }
  packed_bytes_ = elements_ * (quantizes ? 1 : plain.element_size());
  if (kind_ != Weight::kTied) weight_.set_data(torch::empty({0}, plain.options()));
}

std::int64_t Linear::bytes_read() const {
  return packed_.isNone() ? elements_ * weight_.element_size() : packed_bytes_;
}

}  // namespace userbench
