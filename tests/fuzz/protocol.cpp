#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/process/process.hpp"
#include "protocol/messages.hpp"
#include "protocol/serve.hpp"
#include "results/documents.hpp"
#include "tests/fuzz/parsers.hpp"
#include "trace/profile/grouping.hpp"

namespace userbench::fuzz {
namespace {

/// Puts what it is asked in its replies.
class EchoWorker : public Worker {
 public:
  Description describe() override { return {}; }
  Loaded load(const LoadRequest& request) override { throw Unsupported(request.definition); }
  Stepped step(const StepRequest& request) override { return {.peak_rss_bytes = request.count}; }
  Profile profile(const ProfileRequest& request) override { return {.notes = {request.trace}}; }
  Outputs outputs(const OutputsRequest& request) override { return {{{.shape = {request.most}}}}; }
  void quit() override {}
};

void read_as_requests(std::string_view bytes) {
  EchoWorker worker;
  const Descriptor replies = make_memory_file("");
  serve(worker, make_memory_file(bytes).get(), replies.get());
  lseek(replies.get(), 0, SEEK_SET);
  for (const std::string& line : split(read_all(replies.get()).value(), '\n'))
    expect(Json::accept(line), "a reply is one line of JSON");
}

template <class Reply>
std::optional<Reply> reply_in(const Json& json) {
  try {
    throw_if_error(json);
    return json.get<Reply>();
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void read_as_reply(const std::string& line) {
  const Json json = parse_json(line, "reply");
  expect(Json::accept(dump_line(json)), "what was read can be written");
  reply_in<Description>(json);
  reply_in<Loaded>(json);
  reply_in<Stepped>(json);
  reply_in<Outputs>(json);
  reply_in<Measured>(json);
  std::optional<Profile> profile = reply_in<Profile>(json);
  if (!profile) return;
  render_profile(*profile, {.group_by = "module"});
  condense(*profile, {});
  expect(reply_in<Profile>(Json::parse(versioned_document(*profile))).has_value(),
         "a profile that was accepted can be read back");
}

}  // namespace

void protocol(std::string_view bytes) {
  read_as_requests(bytes);
  Problems refusals;
  for (const std::string& line : split(bytes, '\n')) refusals.attempt([&] { read_as_reply(line); });
}

}  // namespace userbench::fuzz
