#include "userbench/fuzzer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>
#include <set>
#include <stdexcept>

#include "base/errors.hpp"

namespace userbench {
namespace {

/// The size of one element of a dtype, given by PyTorch's name for it.
constexpr std::optional<int> element_bytes(std::string_view dtype) {
  if (dtype == "float64" || dtype == "int64") return 8;
  if (dtype == "float32" || dtype == "int32") return 4;
  if (dtype == "float16" || dtype == "bfloat16" || dtype == "int16") return 2;
  if (dtype == "int8" || dtype == "uint8" || dtype == "bool") return 1;
  return std::nullopt;
}

using Extents = std::vector<std::int64_t>;

template <class... Arguments>
void require(bool holds, fmt::format_string<Arguments...> problem, Arguments&&... arguments) {
  if (!holds)
    throw std::invalid_argument(fmt::format(problem, std::forward<Arguments>(arguments)...));
}

const FuzzedValue& value_of(const FuzzedParams& params, const std::string& name) {
  const auto found = params.values.find(name);
  require(found != params.values.end(), "no parameter is named '{}'", name);
  return found->second;
}

template <class Bounds>
void check(const std::string& name, const Bounds& bounds) {
  require(bounds.low <= bounds.high, "'{}': its low bound is above its high one", name);
  require(!std::is_same_v<Bounds, LogUniform> || bounds.low >= 1,
          "'{}': a log-uniform parameter starts at 1 or more", name);
}

void check(const std::string& name, const Choices& choices) {
  double total = 0;
  for (const auto& [value, probability] : choices) {
    require(probability >= 0, "'{}': a probability is negative", name);
    total += probability;
  }
  require(std::abs(total - 1) < 1e-5, "'{}': its probabilities add up to {}, not 1", name, total);
}

void resolve_aliases(FuzzedParams& params) {
  for (auto& [name, value] : params.values) {
    for (std::size_t hops = 0; std::holds_alternative<ParameterAlias>(value); ++hops) {
      require(hops < params.values.size(), "'{}': its aliases lead in a circle", name);
      value = FuzzedValue(value_of(params, std::get<ParameterAlias>(value).name));
    }
  }
}

Extents resolve(const std::vector<FuzzedTensor::Extent>& extents, const FuzzedParams& params,
                std::size_t dimensions) {
  Extents numbers(dimensions, 1);
  for (std::size_t i = 0; i < std::min(dimensions, extents.size()); ++i) {
    const auto* name = std::get_if<std::string>(&extents[i]);
    numbers[i] = name == nullptr ? std::get<std::int64_t>(extents[i]) : params.integer(*name);
  }
  return numbers;
}

/// Resolves a tensor's sizes and steps, and leaves its dimensions in their natural order.
TensorProperties size_tensor(const FuzzedTensor& tensor, const FuzzedParams& params) {
  constexpr std::int64_t kMostDimensions = 64;
  const std::int64_t count =
      tensor.dim_parameter.empty() ? std::ssize(tensor.size) : params.integer(tensor.dim_parameter);
  require(count >= 0 && count <= kMostDimensions, "'{}' cannot have {} dimensions", tensor.name,
          count);
  const auto dimensions = static_cast<std::size_t>(count);
  TensorProperties sized{resolve(tensor.size, params, dimensions),
                         resolve(tensor.steps, params, dimensions), Extents(dimensions),
                         tensor.dtype};
  std::iota(sized.order.begin(), sized.order.end(), 0);
  for (std::size_t i = 0; i < dimensions; ++i) {
    require(sized.size[i] >= 0 && sized.steps[i] >= 1,
            "'{}' cannot have a size of {} with a step of {}", tensor.name, sized.size[i],
            sized.steps[i]);
  }
  return sized;
}

/// Computes in floating point, because a draw may be far too large for any integer.
bool is_within_limits(const FuzzedTensor& tensor, const TensorProperties& sized) {
  const auto product = [](const Extents& extents) {
    return std::accumulate(extents.begin(), extents.end(), 1.0L, std::multiplies<long double>{});
  };
  const long double elements = product(sized.size);
  return elements >= tensor.min_elements && elements <= tensor.max_elements &&
         elements * product(sized.steps) * *element_bytes(tensor.dtype) <=
             tensor.max_allocation_bytes;
}

}  // namespace

/// The standard fixes the engine's numbers but not its distributions', so those are written here:
/// a seed then gives the same shapes with every compiler.
class Fuzzer::Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  double fraction() { return std::ldexp(static_cast<double>(bits() >> 11U), -53); }

  FuzzedValue operator()(const UniformInteger& bounds) {
    const auto low = static_cast<std::uint64_t>(bounds.low);
    const std::uint64_t count = static_cast<std::uint64_t>(bounds.high) - low + 1;
    return static_cast<std::int64_t>(low + (count == 0 ? bits() : bits() % count));
  }

  FuzzedValue operator()(const UniformReal& bounds) {
    return std::lerp(bounds.low, bounds.high, fraction());
  }

  FuzzedValue operator()(const LogUniform& bounds) {
    const auto high = static_cast<double>(bounds.high);
    const double drawn = std::exp2(
        std::lerp(std::log2(static_cast<double>(bounds.low)), std::log2(high + 1), fraction()));
    return drawn >= high ? bounds.high : std::max(bounds.low, static_cast<std::int64_t>(drawn));
  }

  FuzzedValue operator()(const Choices& choices) {
    double left = fraction();
    for (const auto& [value, probability] : choices) {
      left -= probability;
      if (left < 0) return value;
    }
    return std::ranges::max(choices, {}, &Choices::value_type::second).first;
  }

  /// Shuffles a sorted `order` into any other order.
  void reorder(Extents& order) {
    while (order.size() > 1 && std::ranges::is_sorted(order)) {
      for (std::size_t i = order.size() - 1; i > 0; --i)
        std::swap(order[i], order[bits() % (i + 1)]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

std::int64_t FuzzedParams::integer(const std::string& name) const {
  const auto* number = std::get_if<std::int64_t>(&value_of(*this, name));
  require(number != nullptr, "the parameter '{}' is not an integer", name);
  return *number;
}

double FuzzedParams::real(const std::string& name) const {
  const auto* number = std::get_if<double>(&value_of(*this, name));
  return number == nullptr ? static_cast<double>(integer(name)) : *number;
}

const std::string& FuzzedParams::text(const std::string& name) const {
  const auto* words = std::get_if<std::string>(&value_of(*this, name));
  require(words != nullptr, "the parameter '{}' is not text", name);
  return *words;
}

std::int64_t TensorProperties::numel() const {
  return std::accumulate(size.begin(), size.end(), std::int64_t{1}, std::multiplies{});
}

std::vector<std::int64_t> TensorProperties::strides() const {
  Extents all(size.size());
  std::int64_t inner = 1;
  for (const std::int64_t dimension : order | std::views::reverse) {
    const auto index = static_cast<std::size_t>(dimension);
    all.at(index) = inner * steps.at(index);
    inner = all[index] * std::max<std::int64_t>(size[index], 1);
  }
  return all;
}

bool TensorProperties::is_contiguous() const {
  const Extents actual = strides();
  std::int64_t dense = 1;
  for (std::size_t i = size.size(); i-- > 0; dense *= size[i])
    if (size[i] != 1 && actual[i] != dense) return numel() == 0;
  return true;
}

Fuzzer::Fuzzer(std::vector<FuzzedParameter> parameters, std::vector<FuzzedTensor> tensors,
               std::vector<Constraint> constraints, std::optional<std::uint64_t> seed)
    : parameters_(std::move(parameters)),
      tensors_(std::move(tensors)),
      constraints_(std::move(constraints)),
      seed_(seed ? *seed : std::random_device()()) {
  std::set<std::string> names;
  for (const FuzzedParameter& parameter : parameters_) {
    require(names.insert(parameter.name).second, "'{}' is named twice", parameter.name);
    std::visit([&](const auto& each) { check(parameter.name, each); }, parameter.distribution);
  }
  for (const FuzzedTensor& tensor : tensors_) {
    require(names.insert(tensor.name).second, "'{}' is named twice", tensor.name);
    require(element_bytes(tensor.dtype).has_value(), "'{}': unknown dtype '{}'", tensor.name,
            tensor.dtype);
    require(tensor.probability_contiguous >= 0 && tensor.probability_contiguous <= 1,
            "'{}': probability_contiguous is from 0 to 1", tensor.name);
  }
}

std::vector<FuzzedSample> Fuzzer::take(std::size_t count) {
  Random random(seed_);
  std::vector<FuzzedSample> samples(count);
  for (FuzzedSample& sample : samples) sample = draw_sample(random);
  return samples;
}

FuzzedSample Fuzzer::draw_sample(Random& random) {
  constexpr int kMostTries = 1000;
  FuzzedParams drawn;
  for (int tries = 0; tries < kMostTries; ++tries, ++rejected_) {
    ++drawn_;
    for (const FuzzedParameter& parameter : parameters_) {
      if (tries == 0 || !parameter.strict)
        drawn.values[parameter.name] = std::visit(random, parameter.distribution);
    }
    FuzzedSample sample{drawn};
    resolve_aliases(sample.params);
    const auto holds = [&](const Constraint& constraint) { return constraint(sample.params); };
    const auto fits = [&](const FuzzedTensor& tensor) {
      return is_within_limits(tensor, size_tensor(tensor, sample.params));
    };
    if (!std::ranges::all_of(constraints_, holds) || !std::ranges::all_of(tensors_, fits)) continue;
    for (const FuzzedTensor& tensor : tensors_) {
      TensorProperties& made = sample.tensors[tensor.name] = size_tensor(tensor, sample.params);
      if (random.fraction() >= tensor.probability_contiguous) random.reorder(made.order);
      made.seed = random.bits();
    }
    return sample;
  }
  throw Failure("{} draws in a row were rejected; loosen the constraints or the tensors' limits",
                kMostTries);
}

double Fuzzer::rejection_rate() const {
  return drawn_ == 0 ? 0 : static_cast<double>(rejected_) / static_cast<double>(drawn_);
}

}  // namespace userbench
