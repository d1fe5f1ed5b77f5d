#pragma once

#include <list>

#include "run/workers/remote_worker.hpp"

namespace userbench {

/// A worker that has done its imports and never loads a case. New workers are forked from it, which
/// takes milliseconds where starting one takes seconds. They end with it, so each keeps this.
struct ForkParent {
  /// This is null if workers must start anew.
  std::shared_ptr<RemoteWorker> worker;
  /// Says why they must.
  std::string obstacle;
};

/// Keeps a parent for each way of starting the Python engine.
class ForkPool {
 public:
  /// Readying the compiler takes seconds and much memory, so only those that compile start with it.
  enum class Role : std::uint8_t { kPlain, kCompiler };

  /// Whether workers of the two launches can be copies of one process.
  static bool can_share(const Launch& first, const Launch& second);

  ForkParent parent(const Launch& launch, Role role = Role::kPlain);
  /// Has that parent get ready meanwhile.
  void prepare(const Launch& launch, Role role);
  /// Copies share their parent's addresses and hash seed, which could favour one variant
  /// throughout. So this replaces the parents whose start is a small share of their life.
  void renew_where_cheap();

  /// From now on, workers start with these modules. The first is for a guess made before any has
  /// loaded its case, and the second for what they proved to need.
  void expect_imports(std::vector<std::string> modules);
  void learn_imports(std::vector<std::string> modules);
  [[nodiscard]] bool knows_imports() const { return knows_imports_; }

 private:
  struct Server {
    Launch launch;
    Role role;
    ForkParent parent;
    bool is_importing = false;
    bool has_all_imports = false;
    Clock::time_point started;
    double starting_s = 0;
  };

  Server& server_for(const Launch& launch, Role role);
  static void attempt(Server& server, const std::function<void()>& work);

  /// The one that was used last comes first.
  std::list<Server> servers_;
  std::vector<std::string> imports_;
  bool knows_imports_ = false;
};

}  // namespace userbench
