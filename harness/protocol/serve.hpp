#pragma once

#include <functional>

#include "protocol/worker.hpp"

namespace userbench {

/// Answers requests with `worker` until told to quit, or until the supervisor is gone.
void serve(Worker& worker, int request_fd, int reply_fd);

/// Does that as the main work of a program that was started with --serve.
void serve_supervisor(Worker& worker);

/// Returns the reply to a request, or null to end the serving. An exception becomes an error reply.
using RequestHandler = std::function<Json(const Json& request)>;
void serve_supervisor(const RequestHandler& handle);

}  // namespace userbench
