#pragma once

#include <deque>

#include "run/workers/fork_server.hpp"
#include "studies/experiment/live_variant.hpp"

namespace userbench {

/// How an experiment may make its processes from one that has done their imports.
struct Forking {
  bool is_allowed = true;
  /// A process to fork from that several experiments share. Without it, each has its own.
  std::shared_ptr<ForkServer> server;
  /// The variants run on several runtimes. Those that can be forked then are, even if others
  /// cannot.
  bool mixes_runtimes = false;
};

/// Starts fresh processes for every lineup.
class LiveStarter : public Starter {
 public:
  LiveStarter(std::vector<Variant> variants, Driver& driver, Forking forking)
      : variants_(std::move(variants)), driver_(&driver), forking_(std::move(forking)) {}

  Lineup start(const StartRequest& request) override;
  void note_warm() override;
  std::optional<std::size_t> end() override;
  [[nodiscard]] std::unique_ptr<Starter> one_at_a_time(std::string_view error) const override;
  void close() override {
    forking_.server.reset();
    compilers_.reset();
  }

  [[nodiscard]] double lineup_s() const override { return watch_.seconds(); }
  [[nodiscard]] double unrepeated_s() const override { return unrepeated_s_; }
  [[nodiscard]] std::string method() const override { return method_; }

 private:
  RemoteWorker* parent_for(const Positions& positions);
  [[nodiscard]] bool has_compilers_parent(std::size_t variant) const;
  RemoteWorker* compilers_parent();
  [[nodiscard]] bool may_be_script(std::size_t variant) const;
  void note_kind_of_step(std::size_t variant, const ProcessFacts& facts);

  std::vector<Variant> variants_;
  Driver* driver_;
  Forking forking_;
  /// Importing torch.compile takes seconds and much memory, so only its own variants start with it.
  std::optional<ForkServer> compilers_;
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
