#pragma once

#include <onnxruntime_cxx_api.h>

#include "models/spec/model_config.hpp"

namespace userbench {

/// Opens sessions of one file, with the threads and cores that another engine would have.
class SessionMaker {
 public:
  SessionMaker(ModelDefinition definition, int threads);

  /// `options` may already ask for more, such as a profile.
  [[nodiscard]] Ort::Session open(Ort::SessionOptions options = {}) const;
  /// Call this once loading is over, as the calling thread is one of those that compute.
  void bind_calling_thread() const;

 private:
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR, "userbench"};
  ModelDefinition definition_;
  int threads_;
  /// The CPUs of each core that threads are bound to. It is empty if they are not bound.
  std::vector<std::vector<int>> cores_;
};

}  // namespace userbench
