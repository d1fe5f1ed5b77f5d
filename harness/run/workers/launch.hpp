#pragma once

#include "base/json_fwd.hpp"
#include "os/machine/topology.hpp"
#include "os/process/process.hpp"

namespace userbench {

/// Where a case runs on a revision of the user's repository.
struct WorkspacePlace {
  fs::path repository;
  /// This has the revision's files. It is the repository itself for the working tree in an overlay.
  fs::path tree;
  /// What stands for the current folder.
  fs::path folder;
  Confinement confinement;

  bool operator==(const WorkspacePlace&) const = default;

  JSON_MEMBERS(repository, tree, folder, confinement)
};

/// How to start a case's processes.
struct Launch {
  /// The program and its first arguments.
  std::vector<std::string> command;
  Variables variables;
  /// One process is started for each. With none, one is started that is not pinned.
  std::vector<Placement> instances;
  /// Each process must confirm this allocator, unless it is empty.
  std::string allocator;
  std::optional<WorkspacePlace> workspace;
  /// These give a side of a comparison folders of its own. They are read only as a model loads, so
  /// two sides can be forked from one process all the same.
  Variables side_variables;

  bool operator==(const Launch&) const = default;
};

/// Returns the variables that bind OpenMP's threads to cores, or none if `given` places them. The
/// last one tells the Python engine that the binding is ours, and not for the model's helpers.
inline Variables thread_binding_variables(const Variables& given) {
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "GOMP_CPU_AFFINITY"})
    if (given.contains(name)) return {};
  return {{"OMP_PROC_BIND", "close"}, {"OMP_PLACES", "cores"}, {"USERBENCH_BOUND", "1"}};
}

}  // namespace userbench
