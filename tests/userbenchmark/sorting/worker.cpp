#include <numeric>
#include <random>

#include "engines/libtorch/worker_halves.hpp"
#include "engines/libtorch/workload.hpp"

namespace userbench::sorting {
namespace {

class Sorting : public Workload {
 public:
  explicit Sorting(std::size_t size) : numbers_(size) {}

  void step() override {
    std::iota(numbers_.begin(), numbers_.end(), 0);
    std::ranges::shuffle(numbers_, random_);
    double& calls = calls_.emplace_back();
    std::ranges::sort(numbers_, [&](int a, int b) { return ++calls > 0 && a < b; });
    yields_.push_back(static_cast<double>(numbers_.size()) / calls);
  }

  std::vector<Series> take_series() override {
    return {{"comparisons", "comparisons", "calls", Better::kLower, std::exchange(calls_, {})},
            {"yield", "yield", "items/call", Better::kHigher, std::exchange(yields_, {})}};
  }

 private:
  std::vector<int> numbers_;
  std::mt19937 random_{1};
  std::vector<double> calls_;
  std::vector<double> yields_;
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) {
  halves.workloads["sorting"] = [](const LoadRequest& request) -> std::unique_ptr<Workload> {
    return std::make_unique<Sorting>(std::stoul(request.definition));
  };
}

}  // namespace userbench::sorting
