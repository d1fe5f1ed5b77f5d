#include "engines/onnxruntime/draws.hpp"

#include <cmath>
#include <numbers>
#include <span>

namespace userbench {
namespace {

/// PyTorch makes normal values in blocks of this many, by the Box-Muller method.
constexpr std::size_t kNormalBlock = 16;
/// It takes 64 random bits for an integer from a range at least this wide.
constexpr std::uint64_t kWideRange = std::uint64_t{1} << 28U;

void make_normal(std::span<double, kNormalBlock> block) {
  constexpr std::size_t kHalf = kNormalBlock / 2;
  for (std::size_t index = 0; index < kHalf; ++index) {
    const double radius = std::sqrt(-2 * std::log(1 - block[index]));
    const double angle = 2 * std::numbers::pi * block[index + kHalf];
    block[index] = radius * std::cos(angle);
    block[index + kHalf] = radius * std::sin(angle);
  }
}

template <class Real>
Real unit_from(std::uint64_t bits) {
  constexpr std::uint64_t kValues = std::uint64_t{1} << std::numeric_limits<Real>::digits;
  return static_cast<Real>(bits % kValues) / static_cast<Real>(kValues);
}

}  // namespace

std::uint64_t InputDraws::bits64() {
  const std::uint64_t high = engine_();
  return (high << 32U) | engine_();
}

float InputDraws::unit_float() { return unit_from<float>(engine_()); }
double InputDraws::unit_double() { return unit_from<double>(bits64()); }

double InputDraws::one_normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  const double angle = 2 * std::numbers::pi * unit_double();
  const double radius = std::sqrt(-2 * std::log1p(-unit_double()));
  spare_normal_ = radius * std::sin(angle);
  return radius * std::cos(angle);
}

std::vector<double> InputDraws::normals(std::size_t count) {
  std::vector<double> values(count);
  std::ranges::generate(values, [&] { return count < kNormalBlock ? one_normal() : unit_float(); });
  for (std::size_t start = 0; start + kNormalBlock <= count; start += kNormalBlock)
    make_normal(std::span(values).subspan(start).first<kNormalBlock>());
  if (count < kNormalBlock || count % kNormalBlock == 0) return values;
  const auto last = std::span(values).last<kNormalBlock>();
  std::ranges::generate(last, [&] { return unit_float(); });
  make_normal(last);
  return values;
}

std::vector<double> InputDraws::draw(const InputSpec& spec, std::size_t count) {
  const bool is_floating = spec.dtype.find("float") != std::string::npos;
  if (is_floating && !spec.range && !spec.fill) return normals(count);
  std::vector<double> values(count, spec.fill.value_or(0));
  if (spec.fill) return values;
  const auto [low, high] =
      spec.range.value_or(std::pair(0, spec.dtype == "bool" ? 2 : kDefaultIntegerLimit));
  for (double& value : values) {
    if (is_floating) {
      value = low + (unit_float() * (high - low));
      continue;
    }
    const auto width = static_cast<std::uint64_t>(std::trunc(high) - std::trunc(low));
    value =
        std::trunc(low) + static_cast<double>((width < kWideRange ? engine_() : bits64()) % width);
  }
  return values;
}

}  // namespace userbench
