#include "userbenchmark/operators/catalog.hpp"

#include <cmath>

namespace userbench::operators {
namespace {

/// Counts that many FLOPs for each point of all the dimensions.
template <int kEach>
double times_volume(const Extents& extents) {
  double flops = kEach;
  for (const auto& [letter, size] : extents) flops *= size;
  return flops;
}

/// The padding is half the kernel, so an even kernel makes the output one larger.
double convolution_flops(const Extents& extents) {
  const double kernel = extents.at('K');
  const double growth = 1 - std::fmod(kernel, 2);
  return 2 * extents.at('N') * extents.at('F') * (extents.at('H') + growth) *
         (extents.at('W') + growth) * extents.at('C') * kernel * kernel;
}

/// Counts attention's two matrix products. The backward pass has five, as it computes the scores
/// again.
double attention_flops(const Extents& extents) {
  return times_volume<4>(extents) * extents.at('S');
}

/// For each element: one for the mean, three for the variance, two to normalise and two to scale.
constexpr int kNormalisation = 8;

}  // namespace

std::span<const Operator> catalog() {
  static const std::vector<std::string> matrices{"64x64", "2048x2048"};
  static const std::vector<Operator> all{
      {"matmul",
       "matmul",
       "MKN",
       {"MK", "KN"},
       {"64x64x64", "1024x1024x1024"},
       {2048, 2048, 2048},
       times_volume<2>,
       2},
      {"bmm",
       "matmul",
       "BMKN",
       {"BMK", "BKN"},
       {"12x128x64x128"},
       {32, 512, 512, 512},
       times_volume<2>,
       2},
      {"conv2d",
       "convolution",
       "NCHWFK",
       {"NCHW", "FCKK"},
       {"1x64x56x56x64x3", "8x256x14x14x1024x1"},
       {16, 256, 128, 128, 256, 7},
       convolution_flops,
       2},
      {"attention",
       "attention",
       "BHSD",
       {"BHSD", "BHSD", "BHSD"},
       {"1x12x128x64", "1x12x512x64"},
       {8, 16, 1024, 128},
       attention_flops,
       2.5},
      {"layer_norm",
       "normalisation",
       "RC",
       {"RC", "C", "C"},
       {"512x768"},
       {4096, 4096},
       times_volume<kNormalisation>},
      {"batch_norm",
       "normalisation",
       "NCHW",
       {"NCHW", "C", "C"},
       {"8x64x56x56"},
       {32, 256, 128, 128},
       times_volume<kNormalisation>},
      {"softmax", "normalisation", "RC", {"RC"}, {"512x1024"}, {4096, 4096}},
      {"add", "elementwise", "RC", {"RC", "RC"}, matrices, {4096, 4096}, times_volume<1>},
      {"mul", "elementwise", "RC", {"RC", "RC"}, matrices, {4096, 4096}, times_volume<1>, 2},
      {"relu", "elementwise", "RC", {"RC"}, {"2048x2048"}, {4096, 4096}, times_volume<1>, 1},
      {"gelu", "elementwise", "RC", {"RC"}, {"512x3072"}, {4096, 4096}},
      {"sum", "reduction", "RC", {"RC"}, matrices, {4096, 4096}, times_volume<1>},
      {"amax", "reduction", "RC", {"RC"}, {"2048x2048"}, {4096, 4096}, times_volume<1>},
      {"index_select", "indexing", "RCI", {"RC"}, {"16384x128x4096"}, {65536, 512, 8192}},
      {"gather", "indexing", "RCI", {"RC"}, {"1024x1024x256"}, {4096, 4096, 1024}},
      {"embedding", "indexing", "RCI", {"RC"}, {"30522x768x512"}, {65536, 512, 8192}},
  };
  return all;
}

}  // namespace userbench::operators
