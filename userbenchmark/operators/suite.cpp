#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/sequences.hpp"
#include "base/text.hpp"
#include "run/plan.hpp"
#include "userbenchmark/microbenchmark/planning.hpp"
#include "userbenchmark/operators/catalog.hpp"
#include "userbenchmark/operators/definition.hpp"

namespace userbench::operators {
namespace {

constexpr int kMostDraws = 10'000;
/// These keep a drawn case below about a tenth of a second.
constexpr double kMostDrawnFlops = 2e9;
constexpr std::int64_t kMostDrawnElements = 1 << 22;
/// This is far beyond any memory, and far from overflowing.
constexpr double kMostElements = 1e13;

/// An operator's sizes and the layout of its inputs.
struct Shape {
  std::vector<std::int64_t> sizes;
  std::vector<TensorProperties> inputs;
  /// "<seed>.<draw>" if it was drawn.
  std::string draw;
};

Extents extents_of(const Operator& op, const std::vector<std::int64_t>& sizes) {
  Extents extents;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    extents[op.dimensions[i]] = static_cast<double>(sizes[i]);
  return extents;
}

const Operator& operator_named(const Value& name) {
  std::vector<std::string> names =
      mapped(catalog(), [&](const Operator& op) { return std::string(op.name); });
  return *std::ranges::find(catalog(), name.as_choice("operator", names), &Operator::name);
}

Shape read_shape(const Operator& op, const Value& value) {
  Shape shape;
  for (const std::string& part : split(value.text, 'x'))
    shape.sizes.push_back(parse_integer(part).value_or(0));
  if (shape.sizes.size() != op.dimensions.size() || std::ranges::min(shape.sizes) < 1) {
    value.fail("{} takes {}, such as {}, not '{}'", op.name, fmt::join(op.dimensions, "x"),
               op.default_shapes.front(), value.text);
  }
  for (const std::string& letters : op.inputs) {
    TensorProperties& input =
        shape.inputs.emplace_back(TensorProperties{.seed = shape.inputs.size()});
    double elements = 1;
    for (const char letter : letters) {
      input.order.push_back(std::ssize(input.size));
      input.size.push_back(shape.sizes[op.dimensions.find(letter)]);
      input.steps.push_back(1);
      elements *= static_cast<double>(input.size.back());
    }
    if (elements > kMostElements) value.fail("no memory holds {}", value.text);
  }
  return shape;
}

std::vector<Shape> draw_shapes(const Operator& op, int count, int seed) {
  constexpr double kShareContiguous = 0.75;
  std::vector<FuzzedParameter> parameters{{"step", Choices{{1, 0.8}, {2, 0.2}}}};
  // Sizes start from 2, as batch normalisation needs several values.
  for (std::size_t i = 0; i < op.limits.size(); ++i)
    parameters.push_back({std::string{op.dimensions[i]}, LogUniform{2, op.limits[i]}});
  std::vector<FuzzedTensor> tensors;
  for (const std::string& letters : op.inputs) {
    FuzzedTensor tensor{.name = std::to_string(tensors.size()),
                        .steps = std::vector<FuzzedTensor::Extent>(letters.size(), 1),
                        .probability_contiguous = kShareContiguous,
                        .max_elements = kMostDrawnElements};
    for (const char letter : letters) tensor.size.emplace_back(std::string{letter});
    if (tensors.empty()) tensor.steps.back() = "step";
    tensors.push_back(std::move(tensor));
  }
  const auto sizes_of = [&](const FuzzedParams& params) {
    return mapped(op.dimensions,
                  [&](const char letter) { return params.integer(std::string{letter}); });
  };
  const auto is_quick = [&](const FuzzedParams& params) {
    return op.flops == nullptr || op.flops(extents_of(op, sizes_of(params))) <= kMostDrawnFlops;
  };
  std::vector<Shape> shapes;
  Fuzzer fuzzer(parameters, tensors, {is_quick}, static_cast<std::uint64_t>(seed));
  for (const FuzzedSample& sample : fuzzer.take(static_cast<std::size_t>(count))) {
    Shape shape{.sizes = sizes_of(sample.params),
                .draw = fmt::format("{}.{}", seed, shapes.size() + 1)};
    for (const auto& [name, tensor] : sample.tensors) shape.inputs.push_back(tensor);
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

using GivenShapes = std::map<std::string, std::vector<Shape>>;

/// A later list for an operator replaces an earlier one, as a flag's does a file's.
GivenShapes read_given_shapes(const Options& options) {
  GivenShapes given;
  for (const Value& assignment : options.all("shape")) {
    if (assignment.text.find('=') == std::string::npos)
      assignment.fail("name the operator too, as in matmul={}", assignment.text);
    const auto [name, list] = assignment.as_assignment();
    const Value named{name, assignment.origin};
    const Operator& op = operator_named(named);
    given[op.name].clear();
    for (const Value& shape : Value{list, assignment.origin}.as_list())
      given[op.name].push_back(read_shape(op, shape));
  }
  return given;
}

std::vector<std::string> choices(const Options& options, const std::string& key,
                                 const std::vector<std::string>& valid) {
  return mapped(options.all(key), [&](const Value& value) { return value.as_choice(key, valid); });
}

std::vector<const Operator*> choose_operators(const Options& options, const GivenShapes& given) {
  std::vector<std::string> valid;
  for (const Operator& op : catalog()) {
    for (const std::string& name : {op.family, op.name})
      if (!has_item(valid, name)) valid.push_back(name);
  }
  const std::vector<std::string> names = choices(options, "op", valid);
  std::vector<const Operator*> chosen;
  for (const Operator& op : catalog()) {
    const bool is_named = has_item(names, op.name) || has_item(names, op.family);
    if (names.empty() ? given.empty() || given.contains(op.name) : is_named) chosen.push_back(&op);
  }
  // --op may leave out a suite file's shapes, but leaving out a --shape flag is a mistake.
  for (const Value& shape : options.all("shape")) {
    const Value named{shape.as_assignment().first, shape.origin};
    const Operator& op = operator_named(named);
    if (shape.origin.starts_with("--") && !has_item(chosen, &op))
      shape.fail("--op leaves {} out; add it there", op.name);
  }
  return chosen;
}

std::vector<Shape> shapes_for(const Operator& op, const GivenShapes& given,
                              const Options& options) {
  std::vector<Shape> shapes = given.contains(op.name) ? given.at(op.name) : std::vector<Shape>{};
  const std::optional<int> seed = options.integer("seed", 0, std::numeric_limits<int>::max());
  if (const std::optional<int> count = options.integer("fuzz", 1, kMostDraws)) {
    shapes += draw_shapes(op, *count, seed.value_or(0));
  } else if (seed) {
    options.find("seed")->fail("is for --fuzz; add --fuzz 10");
  }
  if (!shapes.empty()) return shapes;
  for (const std::string& text : op.default_shapes) shapes.push_back(read_shape(op, {text}));
  return shapes;
}

Microbenchmark case_of(const Operator& op, const Shape& shape, const std::string& dtype,
                       const std::string& pass) {
  Definition definition{op.name, shape.sizes, shape.inputs, pass == "backward"};
  const double share = definition.backward ? op.backward_share : 1;
  if (op.flops != nullptr && share > 0)
    definition.flops = share * op.flops(extents_of(op, shape.sizes));
  std::vector<std::string> strides;
  for (TensorProperties& input : definition.inputs) {
    input.dtype = dtype;
    strides.push_back(fmt::format("{}", input.strides()));
  }
  const std::string sizes = fmt::format("{}", fmt::join(shape.sizes, "x"));
  Microbenchmark made{
      {.name = fmt::format("{}-{}-{}-{}", op.name, sizes, dtype, pass),
       .flags = {{"--shape", fmt::format("{}={}", op.name, sizes)}},
       .definition = dump_line(definition)},
      {.others = {{"op", op.name}, {"shape", sizes}, {"dtype", dtype}, {"pass", pass}}}};
  Subject& subject = made.subject;
  if (!shape.draw.empty()) {
    const std::vector<std::string> draw = split(shape.draw, '.');
    subject.name += "-draw=" + shape.draw;
    subject.flags = {
        {"--op", op.name}, {"--seed", draw[0]}, {"--fuzz", draw[1]}, {"--filter", subject.name}};
    made.settings.others["strides"] = join(strides, " ");
  }
  subject.flags += {{"--dtype", dtype}, {"--pass", pass}};
  return made;
}

std::vector<Microbenchmark> cases(const Options& options) {
  const std::vector<std::string> both{"forward", "backward"};
  std::vector<std::string> passes = choices(options, "pass", both);
  if (passes.empty()) passes = both;
  std::vector<std::string> dtypes =
      choices(options, "dtype", {"float32", "float64", "bfloat16", "float16"});
  if (dtypes.empty()) dtypes = {"float32"};
  const GivenShapes given = read_given_shapes(options);
  std::vector<Microbenchmark> all;
  for (const Operator* op : choose_operators(options, given)) {
    for (const Shape& shape : shapes_for(*op, given, options)) {
      require_plannable(static_cast<double>(all.size() + (dtypes.size() * passes.size())));
      for (const std::string& dtype : dtypes)
        for (const std::string& pass : passes) all.push_back(case_of(*op, shape, dtype, pass));
    }
  }
  return all;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): registry.cpp declares it.
Suite suite() {
  return as_suite(
      {"operators",
       "Time ATen operators, forward and backward, with Google Benchmark",
       {{"op", 0, kList, kCase, "LIST",
         "Time these operators or families: matmul, convolution, attention, normalisation, "
         "elementwise, reduction, indexing (default: those in --shape, or all)",
         "Cases"},
        {"shape", 0, kAccumulated, kCase, "K=V",
         "Time an operator at these sizes, as in matmul=64x128x32,8x8x8", "Cases"},
        {"dtype", 0, kList, kCase, "LIST",
         "Time each of these data types: float32, float64, bfloat16 or float16 (default: float32)",
         "Cases"},
        {"pass", 0, kList, kCase, "LIST",
         "Time the forward pass, the backward pass or both (default: both)", "Cases"},
        {"fuzz", 0, kSingle, kCase, "N",
         "Time each operator on this many randomly drawn shapes and layouts", "Cases"},
        {"seed", 0, kSingle, kCase, "N",
         "Seed the random shapes of --fuzz with this number (default: 0)", "Cases"}},
       {.tool = Method::Tool::kGoogleBenchmark},
       cases});
}

}  // namespace userbench::operators
