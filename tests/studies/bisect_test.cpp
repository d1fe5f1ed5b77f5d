#include <cmath>
#include <random>

#include "studies/bisect/bisection.hpp"
#include "studies/bisect/search.hpp"
#include "tests/support/catch.hpp"

namespace userbench {
namespace {

constexpr double kThreshold = 0.03;

/// Commits are named by their number. Each comparison is off by up to `noise`.
class SimulatedCommits : public CommitProber {
 public:
  SimulatedCommits(int count, const std::map<int, double>& ratios, double noise, unsigned seed)
      : error_(-noise, noise), random_(seed) {
    for (int commit = 0; commit < count; ++commit) {
      line_.push_back(std::to_string(commit));
      times_.push_back((commit == 0 ? 1 : times_.back()) *
                       (ratios.contains(commit) ? ratios.at(commit) : 1));
    }
  }

  std::optional<ComparisonRow> compare(const std::string& base, const std::string& head,
                                       Inquiry /*inquiry*/) override {
    ++comparisons;
    const double ratio =
        (times_.at(std::stoul(head)) / times_.at(std::stoul(base))) + error_(random_);
    const Verdict if_better = ratio < 1 - kThreshold ? Verdict::kImproved : Verdict::kUnchanged;
    return ComparisonRow{.verdict = ratio > 1 + kThreshold ? Verdict::kRegressed : if_better,
                         .ratio = ratio};
  }
  std::vector<std::string> merged_line(const std::string& /*parent*/,
                                       const std::string& /*commit*/) override {
    return {};
  }

  std::vector<int> culprits() {
    const ComparisonRow overall = compare(line_.front(), line_.back(), {}).value();
    return mapped(find_culprits(line_, overall, kThreshold, *this),
                  [](const Culprit& culprit) { return std::stoi(culprit.commit); });
  }

  int comparisons = 0;

 private:
  std::vector<std::string> line_;
  std::vector<double> times_;
  std::uniform_real_distribution<> error_;
  std::mt19937 random_;
};

TEST_CASE("any two culprits among 64 commits are found in a few comparisons, despite noise") {
  for (int first = 1; first < 64; ++first) {
    for (int second = first + 1; second < 64; ++second) {
      SimulatedCommits commits(64, {{first, 1.1}, {second, 1.1}}, 0.01,
                               static_cast<unsigned>(second));
      REQUIRE(commits.culprits() == std::vector{first, second});
      REQUIRE(commits.comparisons <= 18);
    }
  }
}

TEST_CASE("a commit that made it faster does not hide the later culprits") {
  SimulatedCommits commits(32, {{3, 0.7}, {18, 1.3}, {29, 1.3}}, 0, 1);
  CHECK(commits.culprits() == std::vector{18, 29});
}

TEST_CASE("a commit that there was no time to confirm is named as likely") {
  const ComparisonRow overall{.verdict = Verdict::kRegressed, .ratio = 4};
  const ComparisonRow rough{
      .verdict = Verdict::kInconclusive, .ratio = 4, .interval = Interval{0.5, 32}};
  Bisection bisection;
  bisection.overall = overall;
  bisection.finished = true;
  bisection.probes = {{"parent", "guilty", true, rough}};
  const std::string text = render_bisection(bisection);
  CHECK_THAT(text, ContainsSubstring("Commit guilty is a likely cause, at 4.00x"));
  CHECK_THAT(text, ContainsSubstring("raise --budget"));
}

TEST_CASE("a small step on either side of a doubling is found as well") {
  SimulatedCommits commits(32, {{4, 1.15}, {15, 2}, {27, 1.15}}, 0, 1);
  CHECK(commits.culprits() == std::vector{4, 15, 27});
}

TEST_CASE("a large change that is spread over commits takes few comparisons") {
  SimulatedCommits commits(64, {{10, 1.15}, {40, 1.15}, {50, 1.15}}, 0, 1);
  CHECK(commits.culprits() == std::vector{10, 40, 50});
  CHECK(commits.comparisons <= 25);
}

TEST_CASE("a slow drift has no culprit") {
  std::map<int, double> ratios;
  for (int commit = 1; commit < 32; ++commit) ratios[commit] = 1.01;
  CHECK(SimulatedCommits(32, ratios, 0, 1).culprits().empty());
}

}  // namespace
}  // namespace userbench
