#pragma once

#include <ATen/core/ivalue.h>

#include "models/layer.hpp"

namespace userbench {

/// A linear layer, whose weight can be packed for a run that will not change it.
class Linear : public Layer {
 public:
  enum class Weight : std::uint8_t {
    kOwn,
    /// It is stored as [in, out], as GPT-2's is.
    kTransposed,
    /// It is the parameter of another module.
    kTied,
  };

  Linear(const Tensor& weight, const Tensor& bias, Weight kind = Weight::kOwn);

  Tensor forward(const Tensor& input) override;

  /// Puts the weight in the layout of oneDNN's kernels, or in int8 with a scale for each output.
  /// The layer cannot train afterwards.
  void pack(bool quantizes);

  [[nodiscard]] std::int64_t elements() const { return elements_; }
  /// Returns the size of the weight that a call reads, and of the packed one alone.
  [[nodiscard]] std::int64_t bytes_read() const;
  [[nodiscard]] std::int64_t packed_bytes() const { return packed_bytes_; }

 private:
  [[nodiscard]] Tensor matrix() const {
    return kind_ == Weight::kTransposed ? weight_.t() : weight_;
  }

  Weight kind_;
  Tensor weight_;
  Tensor bias_;
  std::int64_t elements_;
  c10::IValue packed_;
  std::int64_t packed_bytes_ = 0;
};

}  // namespace userbench
