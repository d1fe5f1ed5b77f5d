#include "run/planning/resolver.hpp"

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

using enum Engine::Kind;

constexpr InstalledEngines kFullBuild{.libtorch = true, .onnxruntime = true};
constexpr InstalledEngines kWheel{};

CaseSpec case_of(const ModelDefinition& model, const std::string& backend = "") {
  CaseSpec spec;
  spec.suite = "cpu";
  spec.subject.model = model;
  spec.subject.is_python_code = !model.source.empty();
  spec.settings.backend = backend;
  return spec;
}

bool names_python(const CaseSpec& spec) {
  return spec.settings.others.contains(kEngineSetting) &&
         spec.command().find("--engine python") != std::string::npos;
}

}  // namespace

TEST_CASE("the Python engine takes an absent worker's place, and the case says so") {
  const CaseSpec spec = GENERATE(
      case_of({.architecture = "resnet"}), case_of({.architecture = "resnet"}, "torchscript"),
      case_of({.architecture = "resnet"}, "onnxruntime"), case_of({.source = "a.py:f"}, "aoti"),
      case_of({.file = "/a.pt"}), case_of({.file = "/a.pt2"}),
      case_of({.file = "/a.onnx"}, "onnxruntime"));
  const CaseSpec stood_in = resolve(spec, kWheel);
  CHECK((!stood_in.refusal && stood_in.runner().runs_in_python() && names_python(stood_in)));
  // A copy keeps nothing of the engine that its original had.
  const CaseSpec native = resolve(stood_in, kFullBuild);
  CHECK((!native.refusal && !native.runner().runs_in_python() && !names_python(native)));
  CaseSpec named = spec;
  named.engine.named = kPython;
  CHECK(resolve(named, kFullBuild).command() == stood_in.command());
}

TEST_CASE("what Python runs in any build is the same case in each") {
  const CaseSpec spec =
      GENERATE(case_of({.source = "a.py:f"}), case_of({.architecture = "resnet"}, "compile"));
  CHECK(resolve(spec, kWheel).settings == spec.settings);
  CHECK(resolve(spec, kFullBuild).engine.is_python());
}

TEST_CASE("what only LibTorch can run stays with it") {
  CaseSpec debugged = case_of({.architecture = "resnet"});
  debugged.in_process = true;
  ModelDefinition narrower = read_model_config(builtin_models_folder() / "vgg16.yaml").definition;
  CHECK(python_version_name(narrower) == "vgg16");
  narrower.parameters.values["hidden"] = 8;
  for (const CaseSpec& spec : {case_of({.architecture = "dcgan"}), case_of(narrower),
                               case_of({.file = "/a.ptl"}), debugged})
    CHECK_FALSE(resolve(spec, kWheel).runner().runs_in_python());
}

TEST_CASE("a setting that no engine has is refused in the wheel too") {
  CaseSpec spec = case_of({.architecture = "resnet"});
  spec.settings.precision = "tf32";
  CHECK(resolve(spec, kWheel).refusal.value_or(Refusal{}).key == "precision");
  CHECK(resolve(case_of({.file = "/a.pt"}, "compile"), kWheel).refusal.value_or(Refusal{}).key ==
        "backend");
}

}  // namespace userbench
