#include "userbenchmark/serve/planning.hpp"

#include "run/planning/model_cases.hpp"
#include "run/planning/model_options.hpp"
#include "userbenchmark/serve/capacity.hpp"

namespace userbench::serve {
namespace {

constexpr std::array kLoadKeys{"rate", "concurrency", "target"};
constexpr double kSearchBudgetS = 60;
constexpr int kMostClients = 100'000;
constexpr int kLargestBatch = 4096;
constexpr int kMostInstances = 1024;

/// A whole number is saved as one, however it was written.
Scalar read_amount(const Value& value, double lowest, const char* what) {
  constexpr double kHighest = 1e9;
  const double number = value.as_number();
  if (number < lowest || number > kHighest)
    value.fail("expected {} from {:g} to {:g}, not '{}'", what, lowest, kHighest, value.text);
  return number == std::floor(number) ? Scalar(std::llround(number) + std::int64_t{0}) : number;
}

Axis count_axis(const char* key, int most, bool is_of_running) {
  return {key, [most](const Value& value) { return Scalar(value.as_integer(1, most)); },
          is_of_running};
}

Scalar read_arrivals(const Value& value) {
  const std::string kind = value.as_choice("kind", {"poisson", "constant"});
  return kind == "poisson" ? Scalar() : Scalar(kind);
}

std::vector<Axis> load_axes() {
  return {
      {"rate", [](const Value& value) { return read_amount(value, 1e-3, "requests a second"); },
       true},
      count_axis("concurrency", kMostClients, true),
      {"target", [](const Value& value) { return Scalar(Target::read(value).text()); }, true},
      {"arrivals", read_arrivals, true},
      count_axis("instances", kMostInstances, true),
      count_axis("max_batch", kLargestBatch, false),
      {"max_wait", [](const Value& value) { return read_amount(value, 0, "milliseconds"); }, true}};
}

void complete_service(CaseSpec& spec, const Options& options) {
  Settings& settings = spec.settings;
  if (options.find("threads") == nullptr)
    settings.threads =
        std::max<std::int64_t>(1, settings.threads.value_or(1) / settings.instances.value_or(1));
  if (options.find("target") != nullptr && options.find("budget") == nullptr)
    spec.pacing.budget_s = kSearchBudgetS;
  // A stream is one request to the worker, which says nothing until it is over.
  if (!spec.timeout_s && spec.pacing.budget_s > 5 * kSearchBudgetS)
    spec.timeout_s = 3 * spec.pacing.budget_s;
}

void require_one_kind_of_load(const Options& options) {
  std::vector<const Value*> given;
  for (const char* key : kLoadKeys)
    if (const Value* value = options.find(key)) given.push_back(value);
  if (given.size() > 1) given.back()->fail("give only one of --rate, --concurrency and --target");
  if (given.empty()) {
    throw InputError(
        "say how much load to send: --rate 100, --concurrency 4, or --target p99=50ms to find the "
        "highest rate that holds");
  }
  const Value* arrivals = options.find("arrivals");
  if (arrivals != nullptr && options.find("concurrency") != nullptr)
    arrivals->fail("is not for --concurrency, whose clients wait for their answers");
  if (const Value* wait = options.find("max_wait");
      wait != nullptr && options.find("max_batch") == nullptr)
    wait->fail("needs --max-batch, the size of the batch to wait for");
  if (const Value* count = options.find("niter");
      count != nullptr && options.find("target") != nullptr)
    count->fail("is not for --target, which sizes its own tries; use --budget");
}

}  // namespace

OptionSpecs serve_options() {
  OptionSpecs specs{
      {"rate", 0, kList, kRun, "LIST",
       "Send this many requests a second, without waiting for earlier answers", "Load"},
      {"concurrency", 0, kList, kRun, "LIST",
       "Simulate this many clients, each of which waits for its answer before it sends the next "
       "request",
       "Load"},
      {"target", 0, kSingle, kRun, "p99=50ms",
       "Find the highest request rate that meets this latency target; p99=50ms means that 99% are "
       "answered within 50 ms",
       "Load"},
      {"arrivals", 0, kSingle, kRun, "KIND",
       "Send requests at random (poisson) or evenly spaced (constant) times (default: poisson)",
       "Load"},
      {"instances", 0, kList, kRun, "LIST",
       "Run this many instances of the model, each answering one batch at a time; by default they "
       "divide the cores between them",
       "Load"},
      {"max_batch", 0, kList, kRun, "LIST", "Join up to this many waiting requests in a batch",
       "Load"},
      {"max_wait", 0, kSingle, kRun, "MS",
       "Let a request wait up to this many milliseconds for its batch to fill (default: 0)",
       "Load"}};
  return specs += with_helps(
             eval_options({"launcher", "launcher_args"}),
             {{"model",
               "Serve these models: built-in ones, Python ones such as net.py:make, model YAMLs or "
               "saved models"},
              {"batch_size",
               "Put this many samples in each request (default: 1, or a Python model's own batch "
               "size)"},
              {"dim",
               "Send requests with a mix of these sizes of a named dimension, as in seq=32,128"},
              {"threads", "Give each instance of the model this many compute threads"},
              {"nwarmup",
               "Send this many warm-up requests before timing (default: chosen to fit --budget)"},
              {"niter", "Send this many timed requests (default: as many as fit in --budget)"},
              {"budget",
               "Spend this many seconds on each case (default: 10, or 60 for a search with "
               "--target)"}});
}

std::vector<CaseSpec> plan_services(const SuiteFile& given, const Options& flags,
                                    Problems& problems) {
  SuiteFile file = given;
  if (std::ranges::any_of(kLoadKeys, [&](const char* key) { return flags.find(key) != nullptr; }))
    for (const char* key : kLoadKeys) file.options.remove(key);
  const Options options = file.options.overridden_by(flags);
  if (options.find("model") == nullptr && file.models.empty())
    throw InputError("name the model, as in 'userbench run serve --model resnet18 --rate 10'");
  problems.attempt([&] { require_one_kind_of_load(options); });
  return plan_models({.axes = load_axes(),
                      .shapes = ModelSuite::Shapes::kMixedInOneCase,
                      .is_for_eval = true,
                      .loader = "cpu",
                      .complete = complete_service},
                     file, flags, problems);
}

}  // namespace userbench::serve
