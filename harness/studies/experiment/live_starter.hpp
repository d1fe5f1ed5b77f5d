#pragma once

#include <deque>

#include "run/workers/fork_pool.hpp"
#include "studies/experiment/live_variant.hpp"

namespace userbench {

/// How an experiment may make its processes from one that has done their imports.
struct Forking {
  bool is_allowed = true;
  /// The processes to fork from, if the experiment shares them with others.
  std::shared_ptr<ForkPool> pool;
  /// The variants run on several runtimes. Those that can be forked then are, even if others
  /// cannot.
  bool mixes_runtimes = false;
};

/// Until the pool knows better, this has its parents import what all the cases seem to need. The
/// first workers would otherwise do those imports, and the parent would then do them again.
void guess_imports(ForkPool& pool, const Launch& launch, const std::vector<CaseSpec>& cases);

/// Starts fresh processes for every lineup.
class LiveStarter : public Starter {
 public:
  LiveStarter(std::vector<Variant> variants, Driver& driver, Forking forking)
      : variants_(std::move(variants)), driver_(&driver), forking_(std::move(forking)) {
    if (!forking_.pool) forking_.pool = std::make_shared<ForkPool>();
  }

  Lineup start(const StartRequest& request) override;
  void note_warm() override;
  std::optional<std::size_t> end() override;
  [[nodiscard]] std::unique_ptr<Starter> one_at_a_time(std::string_view error) const override;
  void close() override { forking_.pool = std::make_shared<ForkPool>(); }

  [[nodiscard]] double lineup_s() const override { return watch_.seconds(); }
  [[nodiscard]] double unrepeated_s() const override { return unrepeated_s_; }
  [[nodiscard]] std::string method() const override { return method_; }

 private:
  std::optional<Launch> shared_launch();
  std::vector<ForkParent> choose_parents();
  [[nodiscard]] bool may_be_script(std::size_t variant) const;
  void note_kind_of_step(std::size_t variant, const ProcessFacts& facts);

  std::vector<Variant> variants_;
  Driver* driver_;
  Forking forking_;
  std::string method_;
  /// The commands that have proved to take steps.
  std::set<std::size_t> scripts_;
  /// The rest is of the current lineup.
  Positions positions_;
  std::deque<LiveVariant> live_;
  bool is_forked_ = false;
  Stopwatch watch_;
  double unrepeated_s_ = 0;
};

}  // namespace userbench
