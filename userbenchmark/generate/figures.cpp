#include "userbenchmark/generate/figures.hpp"

#include <span>

#include "base/errors.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"

namespace userbench::generate {
namespace {

const std::vector<double>& samples_named(const std::vector<Series>& reported, const char* name) {
  const Series* series = find_item(reported, name, &Series::name);
  if (series == nullptr || series->samples.empty())
    throw Failure("the worker's steps have no series '{}'", name);
  return series->samples;
}

Series rate_series(const char* name) { return {name, name, "tokens/s", Better::kHigher}; }
Series cost_series(const char* name, const char* unit) { return {name, name, unit}; }

}  // namespace

Series decode_series() { return rate_series("decode"); }

std::vector<Series> figures_of(const std::vector<Series>& reported, const Settings& settings) {
  const auto batch = static_cast<double>(settings.batch_size.value_or(1));
  const auto prompt = static_cast<double>(std::get<std::int64_t>(settings.others.at("prompt")));
  const std::vector<double>& prefill_ms = samples_named(reported, "prefill_ms");
  const std::span<const double> decode_ms = samples_named(reported, "decode_ms");
  const std::size_t calls = decode_ms.size() / prefill_ms.size();
  Series decode = decode_series();
  Series prefill = rate_series("prefill");
  Series ttft = cost_series("ttft", "ms");
  Series typical = cost_series("itl_p50", "ms");
  Series tail = cost_series("itl_p99", "ms");
  for (std::size_t step = 0; step < prefill_ms.size(); ++step) {
    const std::span<const double> own = decode_ms.subspan(step * calls, calls);
    decode.samples.push_back(batch * 1e3 / mean(own));
    prefill.samples.push_back(batch * prompt * 1e3 / prefill_ms[step]);
    typical.samples.push_back(median(own));
  }
  ttft.samples = prefill_ms;
  // One generation has too few tokens for a tail.
  tail.samples = {quantile(decode_ms, 0.99)};
  Series weights = cost_series("weights", "GB");
  Series cache = cost_series("cache", "GB");
  weights.samples = {samples_named(reported, "weight_bytes").back() / 1e9};
  cache.samples = {samples_named(reported, "cache_bytes").back() / 1e9};
  std::vector figures{decode, prefill, ttft, typical, tail, weights, cache};
  std::ranges::copy_if(reported, std::back_inserter(figures), is_of_device, &Series::name);
  return figures;
}

std::vector<std::string> describe_limits(const std::vector<Series>& reported,
                                         const Settings& settings, const Limits& limits) {
  const auto typical = [&](const char* name) { return median(samples_named(reported, name)); };
  const double gigaflops = typical("prefill_flops") / typical("prefill_ms") / 1e6;
  const double gigabytes =
      (typical("matrix_bytes") + typical("cache_bytes")) / typical("decode_ms") / 1e6;
  return {fmt::format("Prefill computes {} GFLOP/s, {:.0f}% of the machine's limit{}.",
                      format_significant(gigaflops), 100 * gigaflops / limits.gigaflops,
                      settings.names_lower_precision() ? " in float32" : ""),
          fmt::format("Decode reads {} GB/s, {:.0f}% of the machine's memory bandwidth{}.",
                      format_significant(gigabytes), 100 * gigabytes / limits.gigabytes,
                      gigabytes > limits.gigabytes ? ", so some of it comes from a cache" : "")};
}

}  // namespace userbench::generate
