#include "studies/tune/search.hpp"

#include <set>

#include "tests/support/catch.hpp"

namespace userbench {
namespace {

/// A candidate that has no time listed computes something else.
class TableEvaluator : public Evaluator {
 public:
  explicit TableEvaluator(std::map<std::string, double> step_ms, std::size_t most_attempts = 100)
      : step_ms_(std::move(step_ms)), most_attempts_(most_attempts) {}

  [[nodiscard]] bool has_time(const std::vector<Choice>& /*choices*/) const override {
    return asked.size() < most_attempts_;
  }

  Attempt challenge(const std::vector<Choice>& choices, const std::string& /*change*/) override {
    const std::string flags = flags_of(choices);
    asked.push_back(flags);
    if (!step_ms_.contains(flags)) return {.status = AttemptStatus::kOutputDiffers};
    if (step_ms_[flags] >= best_ms_) return {.status = AttemptStatus::kNoFaster};
    best_ms_ = step_ms_[flags];
    return {.status = AttemptStatus::kFaster};
  }

  [[nodiscard]] bool can_combine(const std::vector<Choice>& choices) const override {
    return flags_of(choices) != clash;
  }

  std::vector<Choice> milder_forms(const Choice& /*choice*/, const Attempt& /*attempt*/) override {
    return milder;
  }

  std::string clash = "none";
  std::vector<Choice> milder;
  std::vector<std::string> asked;

 private:
  std::map<std::string, double> step_ms_;
  std::size_t most_attempts_;
  double best_ms_ = 100;
};

std::vector<Knob> two_knobs() { return {{"a", {{"a1"}, {"a2"}}}, {"b", {{"b1"}}}}; }

}  // namespace

TEST_CASE("a setting that helps only beside another is found on the second round") {
  TableEvaluator evaluator({{"a1", 110}, {"b1", 90}, {"a2 b1", 95}, {"a1 b1", 50}});
  CHECK(flags_of(search(two_knobs(), evaluator).best) == "a1 b1");
  CHECK(std::set(evaluator.asked.begin(), evaluator.asked.end()).size() == evaluator.asked.size());
}

TEST_CASE("a setting that a later one makes needless is dropped") {
  TableEvaluator evaluator({{"a1", 90}, {"a1 b1", 60}, {"a2 b1", 70}, {"b1", 50}});
  CHECK(flags_of(search(two_knobs(), evaluator).best) == "b1");
}

TEST_CASE("a setting that spoils the outputs is not tried again") {
  TableEvaluator evaluator({{"b1", 90}, {"a2 b1", 95}, {"a1 b1", 10}});
  CHECK(flags_of(search(two_knobs(), evaluator).best) == "b1");
  CHECK(evaluator.asked == std::vector<std::string>{"a1", "b1", "a2 b1"});
}

TEST_CASE("a setting that cannot go with the best so far is tried in its place") {
  TableEvaluator evaluator({{"a1", 90}, {"b1", 50}});
  evaluator.clash = "a1 b1";
  CHECK(flags_of(search(two_knobs(), evaluator).best) == "b1");
  CHECK(evaluator.asked.at(1) == "b1");
}

TEST_CASE("a winner that had to make way comes back beside a setting that it can go with") {
  TableEvaluator evaluator({{"a1", 90}, {"b1", 80}, {"b2", 85}, {"a1 b2", 40}});
  evaluator.clash = "a1 b1";
  CHECK(flags_of(search({{"a", {{"a1"}}}, {"b", {{"b1"}, {"b2"}}}}, evaluator).best) == "a1 b2");
}

TEST_CASE("a setting that spoils the outputs is tried in milder forms until one holds") {
  TableEvaluator evaluator({{"milder", 80}, {"mildest", 70}});
  evaluator.milder = {{"mild"}, {"milder"}, {"mildest"}};
  CHECK(flags_of(search({{"a", {{"bold"}}}}, evaluator).best) == "milder");
  CHECK(evaluator.asked == std::vector<std::string>{"bold", "mild", "milder"});
}

TEST_CASE("when time is short, each knob gets one try and the rest are listed") {
  TableEvaluator evaluator({{"a1", 110}, {"b1", 120}}, 2);
  const SearchResult result = search(two_knobs(), evaluator);
  CHECK(result.best.empty());
  CHECK(result.untried == std::vector<std::string>{"a2"});
}

}  // namespace userbench
