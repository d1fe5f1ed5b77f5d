#include "base/errors.hpp"
#include "library/counting/callgrind_parser.hpp"
#include "tests/fuzz/parsers.hpp"

namespace userbench::fuzz {

void callgrind(std::string_view bytes) {
  Problems refusals;
  refusals.attempt([&] {
    const CallgrindStats stats = parse_callgrind(bytes, "out");
    const CallgrindStats standard = stats.as_standardized();
    expect(standard.counts() == stats.counts(), "renaming keeps the total");
    expect(stats.counts(/*denoise=*/true) <= stats.counts(), "denoising adds nothing");
    expect(standard.delta(stats).sum() == 0, "a delta adds up to that of the totals");
    to_string(stats);
    to_string(standard.inclusive_stats);
  });
}

}  // namespace userbench::fuzz
