#include "analysis/findings/rules.hpp"
#include "base/units.hpp"

namespace userbench::rules {
namespace {

RowTest in_phase(Phase phase) {
  return [phase](const ProfileRow& row) { return row.phase == phase; };
}

bool has_name_with(const Tally& tally, std::string_view part) {
  return std::ranges::any_of(tally.us_by_name | std::views::keys, [&](const std::string& name) {
    return name.find(part) != std::string::npos;
  });
}

bool is_tiny_in_model(const ProfileRow& row) { return is_in_model(row) && is_tiny(row); }

}  // namespace

Found data_loading(const Observation& seen, Ledger& ledger) {
  const Tally loading = ledger.claim(in_phase(Phase::kData));
  const Fields workers = fixes::loader_workers(seen);
  std::string advice =
      has_name_with(loading, "MultiProcessing")
          ? "Raise the DataLoader's num_workers, or prepare the samples ahead of time."
          : "Give the DataLoader num_workers, or prepare the samples ahead of time.";
  if (seen.profile.open_fixes && !is_open(seen, workers))
    advice = "Prepare the samples ahead of time, or a whole batch in one call.";
  return Finding{.kind = "data_loading",
                 .title = "The step waits for its data",
                 .evidence = "fetching batches takes " + ledger.describe_time(loading),
                 .share = ledger.share(loading.us),
                 .advice = advice,
                 .fix = workers};
}

Found optimizer_loop(const Observation& seen, Ledger& ledger) {
  constexpr double kFewestCalls = 16;
  const Tally operators = ledger.sum(
      [](const ProfileRow& row) { return row.phase == Phase::kOptimizer && !is_glue(row); });
  const Tally update = ledger.claim(in_phase(Phase::kOptimizer));
  if (operators.calls < kFewestCalls || has_name_with(update, "::_fused_") ||
      has_name_with(update, "::_foreach_"))
    return std::nullopt;
  // A fused update still makes one pass over the weights.
  const double one_pass_us = std::ranges::max(operators.us_by_name | std::views::values);
  std::string advice =
      "Pass fused=True to torch.optim's Adam, AdamW, Adagrad or SGD, which "
      "then do the whole update in one pass. For another optimizer, try foreach=True.";
  if (seen.profile.open_fixes) {
    advice = is_open(seen, fixes::fused_optimizer())
                 ? "Pass fused=True to the optimizer, which then does the whole update in one pass."
                 : "This optimizer has no fused form, as Adam, AdamW, Adagrad and SGD have; try "
                   "foreach=True.";
  }
  return Finding{
      .kind = "optimizer_loop",
      .title = "The optimizer updates one tensor at a time",
      .evidence = fmt::format("it makes {}, which take {}", ledger.describe_calls(operators.calls),
                              ledger.describe_time(update)),
      .share = ledger.share(update.us - one_pass_us),
      .advice = advice,
      .fix = fixes::fused_optimizer()};
}

Found graph_breaks(const Observation& seen, Ledger& ledger) {
  const Tally regions =
      ledger.sum([](const ProfileRow& row) { return row.name.starts_with(kCompiledRegion); });
  const Compilation compiled = seen.compilation.value_or(Compilation{});
  if (seen.is_trace ? regions.us_by_name.size() < 2 : compiled.graph_breaks == 0)
    return std::nullopt;
  // Each piece has guards and wrappers, and the code between two pieces runs eagerly.
  const Tally between = ledger.claim([](const ProfileRow& row) {
    return is_in_model(row) &&
           (is_glue(row) || is_tiny(row) || row.name.starts_with("TorchDynamo"));
  });
  const double pieces = std::max(2.0, regions.calls);
  const std::string& reason = compiled.graph_break_reason;
  Finding finding{
      .kind = "graph_breaks",
      .title = "torch.compile runs the model in pieces",
      .evidence = fmt::format("the pieces make {}, and the work between them takes {}{}",
                              ledger.describe_calls(regions.calls), ledger.describe_time(between),
                              reason.empty() ? "" : "; the first cause was: " + reason),
      .share = ledger.share(between.us) * (1 - (1 / pieces)),
      .advice =
          "Take prints, .item() and branches on a tensor's value out of forward. "
          "torch.compile(model, fullgraph=True) stops at each break and explains it."};
  if (!compiled.graph_break_source.empty()) finding.source = compiled.graph_break_source;
  return finding;
}

Found scalar_reads(const Observation& seen, Ledger& ledger) {
  // With more operators than this for each read, the reads are not what slows the loop.
  constexpr double kMostCallsPerRead = 60;
  auto tiny_calls = ledger.calls_by_module(is_tiny_in_model);
  auto reads = ledger.calls_by_module(named({"aten::_local_scalar_dense"}));
  std::erase_if(reads, [&](const auto& own) {
    return own.second < std::max(kCallsInLoop, tiny_calls[own.first] / kMostCallsPerRead);
  });
  double count = 0;
  for (const auto& [module, own] : reads) count += own;
  // A few stalls can lift the mean of a short operator, so its many calls give it away too.
  constexpr double kLongestInLoopUs = 200;
  const double looped = kCallsInLoop * seen.profile.step_count();
  const Tally loops = ledger.claim([&](const ProfileRow& row) {
    const bool repeats =
        static_cast<double>(row.calls) >= looped && row.average_us() < kLongestInLoopUs;
    // Python goes over a tensor by splitting it into its rows.
    return reads.contains(row.module) && is_in_model(row) &&
           (is_tiny(row) || row.name == "aten::unbind" ||
            (row.module && (repeats || is_glue(row))));
  });
  return Ledger::placed(
      {.kind = "scalar_reads",
       .title = "A loop reads a tensor one number at a time",
       .evidence = fmt::format("the code makes {} to .item(), in a loop that takes {}",
                               ledger.describe_calls(count), ledger.describe_time(loops)),
       .share = ledger.share(loops.us),
       .advice = "Replace the loop with one operation on the whole tensor, such as sum or "
                 "torch.where. If Python needs the numbers, call .tolist() once."},
      loops);
}

Found gradients_in_eval(const Observation& seen, Ledger& ledger) {
  constexpr double kNodeUs = 2;
  // Kept activations force each result into new memory, which slows the cheap operators most.
  constexpr double kSlowedShare = 0.15;
  constexpr double kLargestShare = 0.5;
  const Profile& profile = seen.profile;
  if (profile.unused_nodes == 0 || trains(seen)) return std::nullopt;
  const double nodes = static_cast<double>(profile.unused_nodes) / profile.step_count();
  const Tally cheap = ledger.sum([](const ProfileRow& row) {
    const bool multiplies = row.name.ends_with("mm") || row.name.ends_with("convolution");
    return is_in_model(row) && !is_glue(row) && !multiplies;
  });
  return Finding{
      .kind = "gradients_in_eval",
      .title = "Autograd prepares a backward pass that never comes",
      .evidence = fmt::format("it records {}, and keeps their activations in memory",
                              ledger.describe_calls(nodes)),
      .share = std::min(kLargestShare, ledger.share((nodes * kNodeUs) + (cheap.us * kSlowedShare))),
      .advice =
          "Run the model inside 'with torch.inference_mode():'. model.eval() alone does not "
          "turn autograd off."};
}

Found outside_model(const Observation& seen, Ledger& ledger) {
  // Every loop has a little work of its own.
  constexpr double kUsualShare = 0.1;
  if (ledger.share(ledger.sum(in_phase(Phase::kOther)).us) < kUsualShare) return std::nullopt;
  const Tally outside = ledger.claim(in_phase(Phase::kOther));
  const std::vector<OutsideFunction> functions = outside_functions(seen.profile);
  return Finding{
      .kind = "outside_model",
      .title = "The step spends time outside its model",
      .evidence = "code that is not the model, a DataLoader or the optimizer takes " +
                  ledger.describe_time(outside),
      .share = ledger.share(outside.us),
      .advice = "Do that work once before the loop, less often, or in a DataLoader's workers.",
      .source = functions.empty() ? std::nullopt : std::optional(functions.front().frame)};
}

namespace {

/// Giving tensors back to the kernel lies between operators too, but takes less than this.
Found python_overhead(const Observation& seen, Ledger& ledger) {
  constexpr double kLargeShare = 0.35;
  constexpr double kShortestUs = 1000;
  const Tally code =
      ledger.claim([](const ProfileRow& row) { return is_in_model(row) && is_glue(row); });
  const double share = ledger.share(code.us) - page_faults(seen).value_or(Finding{}).share;
  // One stall between two operators would look the same, so the rest of the step must show it too.
  const double stalled = ledger.share(ledger.stalled_us());
  if (!seen.is_python || code.us < kShortestUs || share - stalled < kLargeShare * (1 - stalled))
    return std::nullopt;
  return Ledger::placed(
      {.kind = "tiny_operators",
       .title = "Python code runs between the operators",
       .evidence = "code outside any operator takes " + ledger.describe_time(code),
       .share = share,
       .advice =
           "Do that work once outside the step, or turn its loops into operations on tensors."},
      code);
}

}  // namespace

Found tiny_operators(const Observation& seen, Ledger& ledger) {
  // Every model has views and small allocations, which take a few percent.
  constexpr double kFewestCalls = 200;
  constexpr double kUsualShare = 0.1;
  const Tally tiny = ledger.claim(is_tiny_in_model);
  if (tiny.calls < kFewestCalls || ledger.share(tiny.us) < kUsualShare)
    return python_overhead(seen, ledger);
  Finding finding{
      .kind = "tiny_operators",
      .title = "Starting operators costs more than their work",
      .evidence = fmt::format("operators of a few microseconds each take {1}, in {0}",
                              ledger.describe_calls(tiny.calls), ledger.describe_time(tiny)),
      .share = ledger.share(tiny.us),
      .advice = "Do the work of a loop in one call on a stacked tensor, or use a larger batch."};
  // Generation has no other backend.
  const char* backend = seen.is_python ? kCompileBackend : "torchscript";
  if (seen.settings.backend.empty() && is_open(seen, {{"backend", backend}}) &&
      !has_item(seen.profile.rows, Phase::kDecode, &ProfileRow::phase)) {
    finding.advice += seen.is_python ? " torch.compile can also join such operators."
                                     : " TorchScript can also drop some of them.";
    finding.fix = {{"backend", backend}};
  }
  return Ledger::placed(finding, tiny);
}

}  // namespace userbench::rules
