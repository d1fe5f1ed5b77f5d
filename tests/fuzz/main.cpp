#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/parsers.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const char* const name = std::getenv("USERBENCH_FUZZ");
  static const auto parse = userbench::fuzz::parsers().at(name == nullptr ? "" : name);
  parse({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
