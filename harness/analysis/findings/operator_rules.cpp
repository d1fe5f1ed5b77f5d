#include "analysis/findings/rules.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace userbench::rules {
namespace {

/// A Python number counts as a float64 tensor without sizes, so a mix of dtypes proves nothing
/// unless it is in a copy.
bool computes_in_float64(const ProfileRow& row) {
  const bool has_sizes = row.shapes.value_or("").find_first_of("123456789") != std::string::npos;
  return is_in_model(row) && has_sizes && row.dtypes.contains("float64") &&
         (row.dtypes.size() == 1 || row.name == "aten::copy_");
}

/// Returns the modules that have both a softmax and the two products around it.
std::set<std::optional<std::string>> attending_modules(const Ledger& ledger) {
  const auto products = ledger.calls_by_module(named({"aten::bmm", "aten::baddbmm", "MatMul"}));
  // PyTorch's own fast path is as fused as its user can make it.
  const auto fast = ledger.calls_by_module(named({"aten::_native_multi_head_attention"}));
  std::set<std::optional<std::string>> modules;
  for (const auto& [module, calls] : ledger.calls_by_module(named({"aten::_softmax", "Softmax"}))) {
    if (fast.contains(module)) continue;
    // The softmax may be a module of its own.
    std::optional<std::string> owner = module;
    if (module && !products.contains(module)) owner = parent_path(*module);
    if (const auto own = products.find(owner); own != products.end() && own->second >= 2 * calls)
      modules.insert({module, owner});
  }
  return modules;
}

bool has_odd_size(const ProfileRow& row) {
  std::string sizes = row.shapes.value_or("");
  std::ranges::replace_if(sizes, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  return std::ranges::any_of(split(sizes, ' '), [](const std::string& size) {
    return parse_integer(size).value_or(0) % 16 != 0;
  });
}

bool multiplies_matrices(const ProfileRow& row) {
  const auto mentions = [&](const char* part) { return row.name.find(part) != std::string::npos; };
  return is_in_model(row) && is_pytorch_operator(row) &&
         (row.name.ends_with("mm") || mentions("convolution") || mentions("mkldnn_rnn"));
}

}  // namespace

Found float64(const Observation& /*seen*/, Ledger& ledger) {
  const Tally wide = ledger.claim(computes_in_float64);
  const auto copies = wide.us_by_name.find("aten::copy_");
  const double copies_us = copies == wide.us_by_name.end() ? 0 : copies->second;
  return Ledger::placed(
      {.kind = "float64",
       .title = "Some of the work is in float64",
       .evidence = "operators on float64 tensors take " + ledger.describe_time(wide),
       // In float32 the conversions go, and the rest takes under half the time.
       .share = ledger.share(copies_us + (0.6 * (wide.us - copies_us))),
       .advice = "Stay in float32. Remove .double(), and call .float() on what comes from NumPy."},
      wide);
}

Found unfused_attention(const Observation& seen, Ledger& ledger) {
  const std::set<std::optional<std::string>> modules = attending_modules(ledger);
  const RowTest is_on_scores =
      named({"aten::_softmax", "aten::_safe_softmax", "aten::_softmax_backward_data",
             "aten::masked_fill_", "aten::where", "aten::div", "aten::div_", "aten::mul",
             "aten::mul_", "aten::isneginf", "aten::all", "Softmax", "Where", "Div"});
  const RowTest is_product = named({"aten::bmm", "aten::baddbmm"});
  const Tally scores = ledger.claim(
      [&](const ProfileRow& row) { return modules.contains(row.module) && is_on_scores(row); });
  const Tally products = ledger.sum(
      [&](const ProfileRow& row) { return modules.contains(row.module) && is_product(row); });
  const bool fell_back =
      has_item(seen.profile.rows, "aten::_scaled_dot_product_attention_math", &ProfileRow::name);
  std::string advice =
      "Call torch.nn.functional.scaled_dot_product_attention, or load a "
      "transformers model with attn_implementation='sdpa'.";
  if (fell_back && seen.profile.has_device()) {
    advice =
        "scaled_dot_product_attention fell back to separate operators. Under "
        "torch.nn.attention.sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION) it says why.";
  } else if (fell_back) {
    advice =
        "scaled_dot_product_attention fell back to separate operators. On a CPU it is fused "
        "only without dropout, and with inputs of four dimensions.";
  } else if (!seen.settings.backend.empty()) {
    advice =
        "This backend runs attention as separate operators. 'userbench race' compares it with "
        "those that fuse it.";
  }
  return Ledger::placed(
      {.kind = "unfused_attention",
       .title = "Attention writes out its whole matrix of scores",
       .evidence = fmt::format("the softmax, scaling and masking between two products take {}",
                               ledger.describe_time(scores)),
       // A fused kernel keeps the scores in the cache, but still has to compute their softmax.
       .share = ledger.share((0.75 * scores.us) + std::min(scores.us, 0.5 * products.us)),
       .advice = advice},
      scores);
}

Found unfolded_batch_norm(const Observation& seen, Ledger& ledger) {
  // A backend has already folded all that it can.
  if (trains(seen) || !seen.settings.backend.empty() ||
      ledger.sum(named({"aten::convolution", "aten::_convolution", "aten::addmm"})).calls == 0)
    return std::nullopt;
  const Tally norms = ledger.claim(named({"aten::native_batch_norm"}));
  // Instance norm calls the same operator, but needs each input's own statistics.
  const double foldable =
      1 - (ledger.sum(named({"aten::instance_norm"})).calls / std::max(1.0, norms.calls));
  return Ledger::placed(
      {.kind = "unfolded_batch_norm",
       .title = "Batch norm runs as a layer of its own",
       .evidence = fmt::format("eval needs only a scale and a shift, yet it takes {}",
                               ledger.describe_time(norms)),
       .share = ledger.share(norms.us * foldable),
       .advice = "Check that model.eval() was called. Then fold it into the convolution or linear "
                 "layer before it, if there is one, with torch.nn.utils.fuse_conv_bn_eval or "
                 "--backend torchscript.",
       .fix = {{"backend", "torchscript"}}},
      norms);
}

Found conversions(const Observation& seen, Ledger& ledger) {
  // Other operators copy too, as addmm does its bias, so a module needs a call that converts.
  std::map<std::optional<std::string>, double> converting_us;
  for (const ProfileRow& row : seen.profile.rows)
    if (is_in_model(row) && row.is_conversion()) converting_us[row.module] += row.total_us;
  const RowTest is_reorder = named(
      {"aten::to_mkldnn", "aten::_to_dense", "Cast", "Transpose", "ReorderInput", "ReorderOutput"});
  const RowTest is_copy = named({"aten::copy_"});
  const Tally reorders = ledger.sum(is_reorder);
  const Tally copies = ledger.claim([&](const ProfileRow& row) {
    return is_reorder(row) || (is_copy(row) && !is_tiny(row) && converting_us.contains(row.module));
  });
  double most_us = 0;
  for (const auto& [module, us] : converting_us) most_us += us;
  most_us /= seen.profile.step_count();
  Finding finding{
      .kind = "conversions",
      .title = "Tensors are copied only to change their dtype or layout",
      .evidence = fmt::format("such copies take {1}, in {0}", ledger.describe_calls(copies.calls),
                              ledger.describe_time(copies)),
      .share = ledger.share(std::min(copies.us, most_us + reorders.us)),
      .advice =
          "Keep one dtype and one layout through the model. Look for .to(), .contiguous() "
          "and a reshape after a transpose."};
  if (seen.settings.precision.starts_with("amp") && !trains(seen)) {
    finding.advice =
        "Autocast converts the weights in every step. Convert them once, with "
        "--precision bf16.";
    finding.fix = {{"precision", "bf16"}};
  }
  return Ledger::placed(finding, copies);
}

Found slow_kernel(const Observation& seen, Ledger& ledger) {
  constexpr double kSlowFraction = 0.15;
  constexpr double kUsualFraction = 0.5;
  // A short call cannot reach the limit, whatever its kernel.
  constexpr double kShortestUs = 200;
  const Profile& profile = seen.profile;
  const Tally slow = ledger.claim([&](const ProfileRow& row) {
    const std::optional<LimitShare> reached = profile.share_of_limit(row);
    return reached && reached->fraction < kSlowFraction && row.average_us() >= kShortestUs;
  });
  if (slow.longest == nullptr) return std::nullopt;
  const ProfileRow& row = *slow.longest;
  const LimitShare reached = profile.share_of_limit(row).value_or(LimitShare{});
  // One stall in a profiled step would make any operator look slow, so it must be slow without it.
  const double unstalled_us = slow.us - ledger.stalled_us();
  if (reached.fraction * slow.us >= kSlowFraction * unstalled_us) return std::nullopt;
  Finding finding{.kind = "slow_kernel",
                  .title = "An operator is far from the machine's limit",
                  .evidence = fmt::format(
                      "{}{} reaches {:.1f}% of the limit of {}, and such calls take {}", row.name,
                      row.shapes ? " on " + *row.shapes : "", 100 * reached.fraction,
                      reached.is_memory_bound ? "memory" : "compute", ledger.describe_time(slow)),
                  .share = ledger.share(unstalled_us) * (1 - (reached.fraction / kUsualFraction)),
                  .advice =
                      "Check that its inputs are contiguous, and that no value is denormal, with "
                      "torch.set_flush_denormal(True)."};
  if (row.name.ends_with("mm") && has_odd_size(row))
    finding.advice += " Sizes that are multiples of 16 suit its kernels best.";
  if (row.name.find("conv") != std::string::npos && is_open(seen, fixes::channels_last())) {
    finding.advice = "Try the channels-last layout, for which convolutions have better kernels.";
    finding.fix = fixes::channels_last();
  }
  return Ledger::placed(finding, slow);
}

Found dropout(const Observation& seen, Ledger& ledger) {
  const Tally masks = ledger.claim(named({"aten::bernoulli_", "aten::native_dropout"}));
  Finding finding{.kind = "dropout",
                  .title = "Dropout draws a random number for every value",
                  .evidence = "drawing its masks takes " + ledger.describe_time(masks),
                  .share = ledger.share(masks.us),
                  .advice = "Check that model.eval() was called, which turns dropout off."};
  if (trains(seen)) {
    finding.advice =
        "Leave dropout out where the model does well without it, above all in attention, which has "
        "the most values.";
    if (!has_item(seen.profile.rows, "aten::bmm", &ProfileRow::name))
      finding.advice = "Leave dropout out where the model does well without it.";
    finding.fix = fixes::compile();
    if (is_open(seen, finding.fix))
      finding.advice += " torch.compile can draw the masks inside other kernels.";
  }
  return Ledger::placed(finding, masks);
}

Found full_precision(const Observation& seen, Ledger& ledger) {
  // The products take about half the time, and converting their inputs takes back a little.
  constexpr double kSaved = 0.45;
  if (!trains(seen) || !is_open(seen, fixes::mixed_precision())) return std::nullopt;
  const Tally products = ledger.claim(multiplies_matrices);
  return Ledger::placed({.kind = "full_precision",
                         .title = "Training runs in float32 on hardware that has bfloat16",
                         .evidence = "matrix products and convolutions in float32 take " +
                                     ledger.describe_time(products),
                         .share = ledger.share(kSaved * products.us),
                         .advice = "Run the forward pass under torch.autocast with torch.bfloat16. "
                                   "The weights and their updates stay in float32.",
                         .fix = fixes::mixed_precision()},
                        products);
}

}  // namespace userbench::rules
