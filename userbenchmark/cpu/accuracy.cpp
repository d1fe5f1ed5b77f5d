#include "userbenchmark/cpu/accuracy.hpp"

#include "base/errors.hpp"
#include "run/exports/staging.hpp"
#include "run/options/variant_options.hpp"
#include "run/planning/resolver.hpp"
#include "run/steps/outputs.hpp"

namespace userbench::cpu {
namespace {

CaseSpec reference_case(CaseSpec spec) {
  spec.settings = without_variants(spec.settings);
  if (!spec.reference->empty()) {
    // The file is run as it is.
    spec.settings.precision = "";
    const ModelDefinition own = *spec.subject.model;
    spec.subject.loader =
        format_of(*spec.reference) == ModelFormat::kOnnx ? "cpu" : "cpu_reference";
    spec.subject.is_python_code = false;
    spec.subject.model = {.inputs = own.inputs,
                          .train = own.train,
                          .file = fs::absolute(*spec.reference).lexically_normal(),
                          .method = own.method,
                          .plugins = own.plugins};
  }
  spec = resolve(std::move(spec));
  spec.refusal.reset();  // what the user asked of the case itself does not bind its reference
  return spec;
}

OutputTrace outputs_of(const CaseSpec& spec, const CaseRun& run) {
  const Staged staged = stage(spec, run.files.log(), run.deadline);
  Launch alone = spec.launch();
  if (!alone.instances.empty()) alone.instances.resize(1);
  const std::unique_ptr<Instances> workers = run.start_aside(alone);
  Worker& worker = workers->at(0);
  const OutputTrace outputs =
      trace_outputs(worker, worker.load(staged.request), spec.settings.trains(),
                    [&](const StepRequest& request) { return worker.step(request); });
  worker.quit();
  return outputs;
}

}  // namespace

void check_accuracy(const CaseRun& run) {
  const CaseSpec& spec = run.spec;
  const std::string name =
      spec.reference->empty() ? "the unmodified model in fp32" : *spec.reference;
  const OutputTrace actual = outputs_of(spec, run);
  OutputTrace expected;
  Outcome outcome = outcome_of([&] { expected = outputs_of(reference_case(spec), run); });
  if (outcome.status == Status::kUnsupported && spec.reference->empty()) {
    run.result.warnings.push_back("it has no fp32 form to measure its error against: " +
                                  outcome.error);
    return;
  }
  if (outcome.status == Status::kUnsupported) outcome.status = Status::kFailed;
  outcome.throw_unless_ok("the reference for --accuracy: ");

  const OutputCheck check =
      check_outputs(expected, actual, rounding_tolerance(run.result.settings));
  if (!check.gap) {
    throw Failure("the outputs of {} and of this case cannot be compared: {}", name,
                  check.reason.empty() ? "a step returns no tensor or number" : check.reason);
  }
  run.result.accuracy = {.reference = name,
                         .max_abs_error = check.gap->error,
                         .relative_error = check.gap->relative_error(),
                         .values = check.gap->finite_values};
  if (check.sameness == Sameness::kUnchecked)
    run.result.notes.push_back(fmt::format("Its training is unchecked: {}.", check.reason));
  if (check.sameness != Sameness::kDifferent) return;
  run.result.warnings.push_back(fmt::format(
      "its output differs from that of {}{} {}; that is more than rounding explains{}", name,
      check.is_past_tolerance ? "" : ":", check.reason,
      spec.settings.trains() ? ", but dropout may have drawn other masks, so judge by eval" : ""));
}

}  // namespace userbench::cpu
