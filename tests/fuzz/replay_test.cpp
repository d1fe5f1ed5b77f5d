#include "tests/fuzz/parsers.hpp"
#include "tests/support/catch.hpp"

namespace userbench {

TEST_CASE("the fuzzer's seeds and findings do no harm") {
  for (const auto& [name, parse] : fuzz::parsers()) {
    const fs::path folder = fs::path(USERBENCH_FUZZ_INPUTS) / name;
    CHECK_FALSE(fs::is_empty(folder));
    for (const fs::directory_entry& input : fs::directory_iterator(folder)) {
      INFO(input.path());
      CHECK_NOTHROW(parse(read_file(input.path())));
    }
  }
}

}  // namespace userbench
