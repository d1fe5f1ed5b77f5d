#include "userbench/profiler.hpp"

#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/sgd.h>

#include <catch2/generators/catch_generators.hpp>
#include <set>
#include <thread>

#include "base/json.hpp"
#include "tests/support/catch.hpp"
#include "userbench/record.hpp"

namespace userbench {
namespace {

namespace nn = torch::nn;
using Calls = std::map<std::string, std::int64_t>;

Json profile_of(Profiler& profiler, const std::string& group_by = "op") {
  return Json::parse(profiler.json({.group_by = group_by}));
}

Calls calls_in(Profiler& profiler) {
  Calls calls;
  const Json profile = profile_of(profiler);
  for (const Json& row : profile.at("rows")) calls[row.at("name")] = row.at("calls");
  return calls;
}

/// "phase:module" of each row of that operator.
std::set<std::string> places_of(Profiler& profiler, const std::string& name) {
  std::set<std::string> places;
  const Json profile = profile_of(profiler, "module");
  for (const Json& row : profile.at("rows")) {
    if (row.at("name") == name)
      places.insert(row.at("phase").get<std::string>() + ':' +
                    optional_member<std::string>(row, "module").value_or("none"));
  }
  return places;
}

struct Block : nn::Module {
  explicit Block(bool with_scope) : has_scope(with_scope) {}

  at::Tensor forward(const at::Tensor& input) {
    std::optional<ModuleScope> scope;
    if (has_scope) scope.emplace(*this);
    return fc(input).tanh();
  }

  bool has_scope;
  nn::Linear fc = register_module("fc", nn::Linear(4, 4));
};

}  // namespace

TEST_CASE("only what runs while a profiler does is recorded, and nothing stays installed") {
  const at::Tensor tensor = at::empty({1});
  Profiler profiler({.kineto = GENERATE(false, true)});
  at::alias(tensor);
  profiler.stop();
  at::alias(tensor);
  CHECK(calls_in(profiler) == Calls{{"aten::alias", 1}});
  CHECK_FALSE(at::hasCallbacks());
}

TEST_CASE("every thread is recorded, also one that has ended, over many chunks") {
  constexpr int kCalls = 40'000;
  const at::Tensor tensor = at::empty({1});
  Profiler profiler;
  const auto work = [&] {
    for (int call = 0; call < kCalls; ++call) at::alias(tensor);
  };
  {
    const std::jthread first(work);
    const std::jthread second(work);
    work();
  }
  CHECK(calls_in(profiler) == Calls{{"aten::alias", 3 * kCalls}});
  CHECK(profile_of(profiler, "thread").at("rows").size() == 3);
}

TEST_CASE("profilers come and go while another thread keeps running operators") {
  std::atomic<int> rounds = 0;
  const std::jthread busy([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rounds) at::ones({4});
  });
  for (int attempt = 0; attempt < 30; ++attempt) {
    Profiler profiler({.memory = true, .trace = false, .max_events = 100});
    for (const int start = rounds; rounds < start + 20;) profiler.step();
    REQUIRE(calls_in(profiler).at("aten::ones") > 0);
  }
}

TEST_CASE("labels that reuse an address keep their own names, and close on exceptions") {
  Profiler profiler;
  for (const char* label : {"a", "b", "a"}) {
    CHECK_THROWS([&] {
      RECORD_USER_SCOPE(label);
      throw std::runtime_error(label);
    }());
  }
  CHECK(calls_in(profiler) == Calls{{"a", 2}, {"b", 1}});
}

TEST_CASE("an event that ends on another thread is counted as dropped and harms no other") {
  Profiler profiler;
  {
    RECORD_USER_SCOPE("outer");
    at::RecordFunction handed_over(at::RecordScope::USER_SCOPE);
    handed_over.before("handed over");
    std::jthread([&] { handed_over.end(); }).join();
  }
  CHECK(calls_in(profiler) == Calls{{"outer", 1}});
  CHECK(profile_of(profiler).at("dropped_events") == 1);
}

TEST_CASE("mistakes are refused, and leave the first profiler running") {
  Profiler profiler;
  CHECK_THROWS_AS(Profiler(), std::logic_error);
  CHECK_THROWS_AS(Profiler({.schedule = Schedule{.active = 0}}), std::invalid_argument);
  CHECK_THROWS_WITH(profiler.table({.group_by = "modul"}),
                    ContainsSubstring("did you mean 'module'"));
  at::empty({1});
  CHECK(calls_in(profiler) == Calls{{"aten::empty", 1}});
}

TEST_CASE("a stopped profiler can be read while the next one records") {
  Profiler first;
  first.stop();
  Profiler second;
  CHECK(calls_in(first).empty());
  CHECK(calls_in(second).empty());
}

TEST_CASE("a schedule records its active steps, and reports each cycle") {
  std::vector<std::vector<int>> cycles;
  {
    Profiler profiler({.schedule = Schedule{.wait = 1, .warmup = 1, .active = 2, .skip_first = 1},
                       .on_cycle = [&](Profiler& own) {
                         cycles.push_back(profile_of(own).at("steps"));
                         CHECK(calls_in(own).at("aten::empty") == std::ssize(cycles.back()));
                       }});
    for (int step = 0; step < 12; ++step) {
      at::empty({1});
      profiler.step();
    }
  }
  CHECK(cycles == std::vector<std::vector<int>>{{3, 4}, {7, 8}, {11}});
}

TEST_CASE("without a trace no cap is reached, and a label around many steps is one call") {
  Profiler profiler({.trace = false, .max_events = 200});
  {
    const Scope epoch = record("epoch");
    for (int step = 0; step < 1000; ++step) {
      at::empty({1});
      profiler.step();
    }
  }
  CHECK(calls_in(profiler) == Calls{{"epoch", 1}, {"aten::empty", 1000}});
  const Json profile = profile_of(profiler);
  const auto epoch = std::ranges::find(profile.at("rows"), "epoch",
                                       [](const Json& row) { return row.at("name"); });
  CHECK(std::abs(epoch->at("total_us").get<double>() - profile.at("self_total_us").get<double>()) <
        1);
}

TEST_CASE("an unmodified module is attributed by its weights, and one with a scope exactly") {
  const bool has_scope = GENERATE(false, true);
  nn::Sequential model(std::make_shared<Block>(has_scope), std::make_shared<Block>(has_scope));
  torch::optim::SGD optimizer(model->parameters(), 0.1);
  Profiler profiler(*model);
  model->forward(at::ones({2, 4})).sum().backward();
  optimizer.step();

  using Places = std::set<std::string>;
  CHECK(places_of(profiler, "aten::addmm") == Places{"forward:0.fc", "forward:1.fc"});
  CHECK(places_of(profiler, "aten::mm") == Places{"backward:0.fc", "backward:1.fc"});
  CHECK(places_of(profiler, "aten::tanh_backward") ==
        (has_scope ? Places{"backward:0", "backward:1"} : Places{"backward:none"}));
  CHECK(places_of(profiler, "aten::add_") == Places{"optimizer:none"});
  const std::string table = profiler.table({.group_by = "module", .rows = -1});
  CHECK_THAT(table, ContainsSubstring("    1.fc (Linear)") && ContainsSubstring("(no module)"));
  CHECK((table.find("ModuleScope") == std::string::npos) == has_scope);
}

TEST_CASE("memory is counted on every thread, and the peak includes the weights") {
  const nn::Linear model(nn::LinearOptions(1000, 1000).bias(false));
  Profiler profiler(*model, {.memory = true});
  at::Tensor kept;
  std::jthread([&] { kept = at::ones({500'000}); }).join();
  at::zeros({250'000});
  const Json profile = profile_of(profiler);
  CHECK(profile.at("peak").at("bytes") == 7'000'000);
  CHECK(profile.at("peak").at("name") == "aten::zeros");
  Calls bytes;
  for (const Json& row : profile.at("rows")) bytes[row.at("name")] = row.at("total_bytes");
  CHECK(bytes.at("aten::ones") == 2'000'000);
  CHECK(bytes.at("[memory]") == -1'000'000);
}

TEST_CASE("scopes and operators are in one table and one trace") {
  const TemporaryFolder folder;
  Profiler profiler({.kineto = GENERATE(false, true)});
  {
    const Scope scope = record("my work");
    at::empty({1});
  }
  CHECK(calls_in(profiler) == Calls{{"my work", 1}, {"aten::empty", 1}});
  profiler.save_trace(folder.path() / "new/trace.json");
  CHECK_THAT(read_file(folder.path() / "new/trace.json"),
             ContainsSubstring("my work") && ContainsSubstring("aten::empty"));
}

}  // namespace userbench
