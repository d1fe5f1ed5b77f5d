#include "os/memory/scattering.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <vector>

namespace userbench {

void scatter_heap() {
  constexpr std::size_t kBlocks = 128;
  // These sizes stay below malloc's thresholds, so its page faults are what they would have been.
  std::uniform_real_distribution<double> size_bits(4, 15);
  static std::vector<std::vector<char>> kept;
  if (std::getenv(kScatterVariable) == nullptr) return;
  std::mt19937 random(std::random_device{}());
  std::vector<std::vector<char>> blocks(kBlocks);
  for (std::vector<char>& block : blocks)
    block.reserve(static_cast<std::size_t>(std::exp2(size_bits(random))));
  std::ranges::shuffle(blocks, random);
  std::move(blocks.begin(), blocks.begin() + (kBlocks / 2), std::back_inserter(kept));
}

}  // namespace userbench
