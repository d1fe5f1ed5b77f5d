#include <algorithm>
#include <iostream>
#include <numeric>
#include <userbench/timer.hpp>
#include <vector>

int main() {
  const userbench::Timer timer({.stmt = "sort 1,000 numbers"}, [] {
    std::vector<int> numbers(1000);
    std::iota(numbers.rbegin(), numbers.rend(), 0);
    std::ranges::sort(numbers);
    return numbers;
  });
  std::cout << timer.blocked_autorange();
}
