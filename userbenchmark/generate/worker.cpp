#include <ATen/Context.h>
#include <ATen/record_function.h>
#include <c10/core/InferenceMode.h>

#include "engines/libtorch/worker_halves.hpp"
#include "engines/libtorch/workload.hpp"
#include "models/language_model.hpp"
#include "models/linear.hpp"
#include "models/runtime/model.hpp"
#include "os/time/clock.hpp"

namespace userbench::generate {
namespace {

/// A step is one whole generation: the prompt, and then a call for each further token.
class Generation : public Workload {
 public:
  explicit Generation(const LoadRequest& request)
      : Generation(parse_definition(request.definition), request.settings) {}

  void step() override {
    const c10::InferenceMode inference;
    model_.cache().rewind();
    {
      RECORD_USER_SCOPE("generate.prefill");
      first_logits_ = next_logits(0, prompt_, prefill_ms_);
    }
    RECORD_USER_SCOPE("generate.decode");
    for (Size position = prompt_; position < text_.size(1); ++position)
      last_logits_ = next_logits(position, 1, decode_ms_);
  }

  std::vector<Series> take_series() override {
    std::int64_t weights = bytes_held(loaded_.model->parameters());
    std::int64_t read = 0;
    std::int64_t products = 0;
    for (const Linear* layer : linears_) {
      weights += layer->packed_bytes();
      read += layer->bytes_read();
      products += layer->elements() * text_.size(0) * (layer == &model_.head() ? 1 : prompt_);
    }
    const auto fact = [](const char* name, std::int64_t value) {
      return Series{.name = name, .samples = {static_cast<double>(value)}};
    };
    return {{.name = "prefill_ms", .samples = std::exchange(prefill_ms_, {})},
            {.name = "decode_ms", .samples = std::exchange(decode_ms_, {})},
            fact("weight_bytes", weights),
            fact("cache_bytes", model_.cache().bytes()),
            fact("matrix_bytes", read),
            fact("prefill_flops", 2 * products)};
  }

  [[nodiscard]] std::optional<std::int64_t> parameter_count() const override {
    return loaded_.parameter_count;
  }
  [[nodiscard]] std::vector<Tensor> outputs() const override {
    return {first_logits_, last_logits_};
  }
  [[nodiscard]] ModelMap model_map() const override { return loaded_.model->map(); }

 private:
  Generation(const ModelDefinition& definition, const Settings& settings)
      : loaded_(load_model(definition, {.precision = settings.precision}, 1, false)),
        model_(dynamic_cast<LanguageModel&>(*loaded_.model->module())),
        prompt_(std::get<Size>(settings.others.at("prompt"))) {
    const Size length = prompt_ + std::get<Size>(settings.others.at("tokens")) - 1;
    at::manual_seed(kInputsSeed);
    text_ = torch::randint(definition.parameters.size("vocabulary"),
                           {settings.batch_size.value_or(1), length}, torch::kLong);
    model_.cache().reserve(length);
    for (const auto& module : model_.modules(/*include_self=*/false)) {
      if (auto* layer = dynamic_cast<Linear*>(module.get())) linears_.push_back(layer);
    }
    for (Linear* layer : linears_) layer->pack(settings.precision == kQuantizedPrecision);
  }

  /// The likeliest token is chosen, but the seeded text goes on in its place. Every precision and
  /// engine then sees the same tokens, so their logits compare.
  Tensor next_logits(Size first, Size count, std::vector<double>& times_ms) {
    const Clock::time_point start = Clock::now();
    Tensor logits = model_.continue_with(text_.narrow(1, first, count));
    chosen_ = logits.argmax(-1);
    times_ms.push_back(seconds_since(start) * 1e3);
    return logits;
  }

  LoadedModel loaded_;
  LanguageModel& model_;
  Size prompt_;
  std::vector<Linear*> linears_;
  Tensor text_;
  Tensor chosen_;
  Tensor first_logits_;
  Tensor last_logits_;
  std::vector<double> prefill_ms_;
  std::vector<double> decode_ms_;
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): the worker's main.cpp declares it.
void add_worker_half(WorkerHalves& halves) {
  halves.workloads["generate"] = [](const LoadRequest& request) -> std::unique_ptr<Workload> {
    return std::make_unique<Generation>(request);
  };
  halves.exporters["generate"] = halves.exporters.at("cpu");
}

}  // namespace userbench::generate
