#include "protocol/serve.hpp"

#include <fcntl.h>

#include "base/json.hpp"
#include "os/files/files.hpp"
#include "os/memory/memory.hpp"
#include "os/memory/scattering.hpp"
#include "os/process/process.hpp"
#include "protocol/line_reader.hpp"
#include "protocol/messages.hpp"

namespace userbench {
namespace {

/// This moves both the weights and the tensors of the steps.
Loaded load_on_scattered_heap(Worker& worker, const LoadRequest& request) {
  scatter_heap();
  Loaded loaded = worker.load(request);
  scatter_heap();
  return loaded;
}

Json answer(Worker& worker, const Json& request) {
  const std::string op = request.at("op");
  if (op == "describe") return worker.describe();
  if (op == "load") return load_on_scattered_heap(worker, request);
  if (op == "step") return worker.step(request);
  if (op == "profile") return worker.profile(request);
  if (op == "outputs") return worker.outputs(request);
  if (op == "weights") return worker.weights(request);
  if (op == "measure") return worker.measure(request, request.at("method"));
  if (op == "answer") return worker.answer(request);
  if (op == "export") return worker.export_files(request);
  if (op != "quit") throw Unsupported("this worker does not know the request '" + op + "'");
  worker.quit();
  return nullptr;
}

Json reply_to(const std::string& line, const RequestHandler& handle) {
  try {
    return handle(parse_json(line, "the request"));
  } catch (const std::exception& error) {
    return error_reply(error);
  }
}

void serve_lines(const RequestHandler& handle, int request_fd, int reply_fd) {
  LineReader requests(request_fd);
  while (requests.fill()) {
    while (const std::optional<std::string> line = requests.take_line()) {
      const Json reply = reply_to(*line, handle);
      if (reply.is_null() || !write_all(reply_fd, dump_line(reply) + '\n')) return;
    }
  }
}

}  // namespace

void serve(Worker& worker, int request_fd, int reply_fd) {
  serve_lines([&](const Json& request) { return answer(worker, request); }, request_fd, reply_fd);
}

void serve_supervisor(Worker& worker) {
  serve_supervisor([&](const Json& request) { return answer(worker, request); });
}

void serve_supervisor(const RequestHandler& handle) {
  // The supervisor arranged this for its own child, which may be a script that started us.
  die_with_parent();
  volunteer_for_oom_kill();
  for (const int fd : {kRequestDescriptor, kReplyDescriptor}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  serve_lines(handle, kRequestDescriptor, kReplyDescriptor);
}

}  // namespace userbench
