#include "analysis/findings/device_rules.hpp"

#include "analysis/findings/device_time.hpp"
#include "analysis/findings/rules.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "trace/events/launches.hpp"
#include "trace/profile/costs.hpp"

namespace userbench {
namespace {

using rules::Found;

/// Shorter kernels are mostly their own start, whatever they compute.
constexpr double kShortestKernelUs = 20;

bool mentions(const ProfileRow& row, std::initializer_list<std::string_view> parts) {
  const std::string name = lowercase(row.name);
  return std::ranges::any_of(parts,
                             [&](auto part) { return name.find(part) != std::string::npos; });
}

bool is_product(const ProfileRow& row) {
  const std::string name = row.launcher.value_or("");
  const bool multiplies = name.starts_with("aten::") && name.find("mm") != std::string::npos;
  return multiplies && row.average_us() >= kShortestKernelUs && (row.work || row.dtypes.empty());
}

bool is_convolution(const ProfileRow& row) {
  return row.launcher.value_or("").find("conv") != std::string::npos;
}

bool names_tensor_cores(const ProfileRow& row) {
  return mentions(row, {"tf32", "tensorop", "1688", "gmma", "nvjet", "f16"});
}

/// Names drift between releases, so they count only where the dtype and the rate leave a doubt.
bool lacks_tensor_cores(const ProfileRow& row) {
  constexpr double kFastestPlainGigaflops = 90'000;
  constexpr double kFewestFlopsPerByte = 30;
  if (row.average_us() < kShortestKernelUs || names_tensor_cores(row)) return false;
  if (!row.work || !is_product(row)) return mentions(row, {"sgemm", "f32f32_f32f32"});
  return row.work->input_bytes && row.work->gigaflops_per_second() < kFastestPlainGigaflops &&
         row.work->flops > kFewestFlopsPerByte * *row.work->input_bytes;
}

/// Returns a size of the product's right matrix that keeps its 16-bit rows from being aligned.
std::optional<std::int64_t> odd_size(const ProfileRow& row) {
  const std::vector<std::string> inputs = split(row.shapes.value_or(""), ']');
  const std::size_t right = row.launcher.value_or("").find("add") == std::string::npos ? 1 : 2;
  if (right >= inputs.size()) return std::nullopt;
  const std::vector<std::string> sizes =
      split(inputs[right].substr(inputs[right].rfind('[') + 1), ',');
  // In the backward pass that matrix has a row for each sample, of which any number will do.
  for (const std::string& text :
       sizes | std::views::reverse | std::views::take(row.phase == Phase::kBackward ? 1 : 2)) {
    if (const std::int64_t size = parse_integer(trim(text)).value_or(0); size % 8 != 0 && size > 8)
      return size;
  }
  return std::nullopt;
}

bool has_odd_shape(const ProfileRow& row) {
  const bool is_narrow =
      row.dtypes.contains("bfloat16") || row.dtypes.contains("float16") || mentions(row, {"f16"});
  return is_product(row) && is_narrow &&
         (odd_size(row) || row.name.find("_align1>") != std::string::npos ||
          row.name.find("_align2>") != std::string::npos);
}

class DeviceRules {
 public:
  explicit DeviceRules(const Observation& seen)
      : seen_(seen),
        time_(seen),
        step_(time_.step),
        kernel_rows_{.steps = seen.profile.steps, .rows = seen.profile.device_rows},
        kernels_(kernel_rows_, std::nullopt),
        host_(seen.profile, std::nullopt) {}

  std::vector<Found> all() {
    std::vector<Found> found{data_loading(),
                             optimizer_loop(),
                             host_syncs(),
                             launch_bound(),
                             graph_breaks(),
                             host_work(),
                             pageable_copies(),
                             odd_shapes(),
                             no_tensor_cores(),
                             layout_conversions(),
                             on_kernels(rules::float64),
                             on_kernels(rules::unfused_attention)};
    // Both are about the same kernels, and TF32 is the smaller change.
    const auto is_about_tf32 = [](const Found& own) {
      return own && own->kind == "no_tensor_cores";
    };
    if (std::ranges::none_of(found, is_about_tf32))
      found.push_back(on_kernels(rules::full_precision));
    return found;
  }

 private:
  [[nodiscard]] std::string describe_wait(double us) const {
    return "the GPU waits for " + host_.describe_time({.us = us});
  }

  Found data_loading() {
    Found found = rules::data_loading(seen_, host_);
    if (!found) return found;
    found->evidence = describe_wait(step_.data_us) + " while the host fetches batches";
    found->share = time_.share(step_.data_us);
    return found;
  }

  Found optimizer_loop() {
    // A fused update reads and writes each weight once, where a loop does so several times.
    constexpr double kSavedOfKernels = 0.6;
    Found found = rules::optimizer_loop(seen_, host_);
    if (!found) return found;
    const Tally update =
        kernels_.claim([](const ProfileRow& row) { return row.phase == Phase::kOptimizer; });
    found->evidence =
        fmt::format("it launches kernels in {}, and between them {}",
                    kernels_.describe_calls(update.calls), describe_wait(step_.optimizer_us));
    found->share =
        time_.share(step_.optimizer_us) + time_.share_of_kernels(kSavedOfKernels * update.us);
    return found;
  }

  Found host_syncs() {
    return Ledger::placed(
        {.kind = "host_syncs",
         .title = "The host keeps waiting for the GPU, and the GPU then waits for it",
         .evidence = fmt::format("the host waits in {}, after which {}",
                                 host_.describe_calls(static_cast<double>(step_.syncs)),
                                 describe_wait(step_.after_syncs_us)),
         .share = time_.share(step_.after_syncs_us),
         .advice = "Take .item(), .cpu(), prints and branches on a tensor's value out of the step. "
                   "torch.cuda.set_sync_debug_mode('warn') names each one."},
        host_.sum([](const ProfileRow& row) {
          return waits_for_device(row.name) &&
                 (row.module || row.name.find("Stream") != std::string::npos);
        }));
  }

  Found launch_bound() {
    // Every step has the wait for its first launch, and a graph leaves gaps between kernels too.
    constexpr double kFewestLaunches = 8;
    constexpr double kUsualShare = 0.15;
    constexpr double kSavedByGraph = 0.8;
    const auto launches = static_cast<double>(step_.launches);
    if (launches < kFewestLaunches || time_.share(step_.launching_us) < kUsualShare)
      return std::nullopt;
    Finding finding{
        .kind = "launch_bound",
        .title = "The GPU finishes its kernels faster than the host can launch them",
        .evidence = fmt::format("the host launches work in {}, of {} each, and between them {}",
                                host_.describe_calls(launches),
                                format_duration(step_.busy_us / launches / 1e3),
                                describe_wait(step_.launching_us)),
        .share = kSavedByGraph * time_.share(step_.launching_us),
        .advice =
            "Use a larger batch, or launch the whole step as one CUDA graph, as "
            "torch.compile(model, mode='reduce-overhead') does."};
    const bool is_forward_pass =
        !rules::trains(seen_) && !has_item(seen_.profile.rows, Phase::kDecode, &ProfileRow::phase);
    if (seen_.settings.backend.empty())
      finding.fix = {
          {"backend", is_forward_pass && !seen_.is_script() ? "cudagraph" : kCompileBackend}};
    return finding;
  }

  /// The breaks cost what the GPU waits for launches, at most.
  Found graph_breaks() {
    Found found = rules::graph_breaks(seen_, host_);
    if (found) found->share *= time_.share(step_.launching_us);
    return found;
  }

  [[nodiscard]] Found host_work() const {
    const std::vector<OutsideFunction> functions = outside_functions(seen_.profile);
    return Finding{
        .kind = "host_work",
        .title = "The GPU waits while the host does other work",
        .evidence = describe_wait(step_.host_work_us) + ", in pauses of over a millisecond",
        .share = time_.share(step_.host_work_us),
        .advice = "Move that work to the GPU or to a DataLoader's workers, or do it less often.",
        .source = functions.empty() ? std::nullopt : std::optional(functions.front().frame)};
  }

  Found pageable_copies() {
    // Pinned memory is copied about four times as fast. The host waits, so nothing hides a copy.
    constexpr double kSaved = 0.75;
    const Tally copies = kernels_.claim([](const ProfileRow& row) {
      return mentions(row, {"pageable"}) && row.average_us() >= kShortestKernelUs;
    });
    return Ledger::placed(
        {.kind = "pageable_copies",
         .title = "Tensors are copied through memory that is not pinned",
         .evidence =
             fmt::format("such copies take {1}, in {0}", kernels_.describe_calls(copies.calls),
                         kernels_.describe_time(copies)),
         .share = time_.share(kSaved * copies.us),
         .advice = "Give the DataLoader pin_memory=True, or call .pin_memory() once, and copy with "
                   "non_blocking=True.",
         .fix = fixes::pinned_memory()},
        copies);
  }

  Found odd_shapes() {
    constexpr double kSaved = 0.7;
    const Tally odd = kernels_.claim(has_odd_shape);
    if (odd.longest == nullptr) return std::nullopt;
    const std::optional<std::int64_t> size = odd_size(*odd.longest);
    return Ledger::placed(
        {.kind = "odd_shapes",
         .title = "A matrix has a size that the fastest kernels cannot take",
         .evidence = fmt::format("products with a size{} that is no multiple of 8 take {}",
                                 size ? fmt::format(", such as {},", *size) : "",
                                 kernels_.describe_time(odd)),
         .share = time_.share_of_kernels(kSaved * odd.us),
         .advice = size ? fmt::format("Pad {} to {}.", *size, (*size + 63) / 64 * 64)
                        : "Pad the layer's sizes to multiples of 64."},
        odd);
  }

  Found no_tensor_cores() {
    constexpr double kSaved = 0.75;
    // cuDNN uses TF32 unless that is turned off, but finds a plain kernel faster for some layers.
    const bool has_cudnn_tf32 = std::ranges::any_of(kernel_rows_.rows, [](const ProfileRow& row) {
      return is_convolution(row) && names_tensor_cores(row);
    });
    const Tally plain = kernels_.claim([&](const ProfileRow& row) {
      return lacks_tensor_cores(row) && !(has_cudnn_tf32 && is_convolution(row));
    });
    if (plain.longest == nullptr || seen_.settings.precision == "tf32") return std::nullopt;
    Finding finding{
        .kind = "no_tensor_cores",
        .title = "Products in float32 leave the tensor cores idle",
        .evidence = "such products take " + kernels_.describe_time(plain),
        .share = time_.share_of_kernels(kSaved * plain.us),
        .advice =
            "Call torch.set_float32_matmul_precision('high'), which lets them use TF32, or "
            "run the model under torch.autocast('cuda').",
        .fix = {{"precision", "tf32"}}};
    if (is_convolution(*plain.longest)) {
      finding.advice =
          "Leave torch.backends.cudnn.allow_tf32 on, or run the model under "
          "torch.autocast('cuda').";
      finding.fix = {{"precision", "amp_bf16"}};
    }
    return Ledger::placed(finding, plain);
  }

  Found layout_conversions() {
    // The layers between two convolutions are faster in their layout too.
    constexpr double kSaved = 1.25;
    const Tally copies = kernels_.claim([](const ProfileRow& row) {
      return mentions(row, {"tonhwc", "tonchw", "tondhwc", "toncdhw"});
    });
    Finding finding{.kind = "layout_conversions",
                    .title = "Each convolution converts its tensors to another layout and back",
                    .evidence = fmt::format("those conversions take {1}, in {0}",
                                            kernels_.describe_calls(copies.calls),
                                            kernels_.describe_time(copies)),
                    .share = time_.share_of_kernels(kSaved * copies.us),
                    .advice = "Look for a layer that gives up the channels-last layout."};
    if (is_open(seen_, fixes::channels_last())) {
      finding.advice =
          "Convert the model and its inputs once, with .to(memory_format=torch.channels_last).";
      finding.fix = {{"channels_last", true}};
    }
    return Ledger::placed(finding, copies);
  }

  /// Applies a rule for a CPU's operators to the time of the kernels that each launched.
  Found on_kernels(Found (*rule)(const Observation&, Ledger&)) const {
    const Profile costs = device_costs(seen_.profile);
    Ledger ledger(costs, std::nullopt);
    Found found = rule(seen_, ledger);
    if (found)
      found->share =
          time_.share_of_kernels(found->share * costs.self_total_us() / costs.step_count());
    return found;
  }

  const Observation& seen_;
  DeviceTime time_;
  const DeviceStep& step_;
  Profile kernel_rows_;
  Ledger kernels_;
  Ledger host_;
};

}  // namespace

std::vector<Finding> find_device_faults(const Observation& seen) {
  std::vector<Finding> findings;
  for (Found& found : DeviceRules(seen).all())
    if (found) findings.push_back(std::move(*found));
  return findings;
}

}  // namespace userbench
