#include "library/counting/counting_process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "library/counting/callgrind_parser.hpp"
#include "library/counting/counting_server.hpp"
#include "library/counting/counting_wire.hpp"
#include "library/counting/toolchain.hpp"
#include "protocol/messages.hpp"

namespace userbench {
namespace {

constexpr const char* kOutputFile = "output.txt";
constexpr std::chrono::seconds kTimeToExit{5};

/// The function that Valgrind's report of a fault names first.
std::string faulting_function(const std::string& output) {
  for (const std::string& line : split(output, '\n')) {
    const std::size_t frame = line.find("at 0x");
    const std::size_t name = line.find(": ", frame);
    if (line.starts_with("==") && name != std::string::npos) return " in " + line.substr(name + 2);
  }
  return "";
}

}  // namespace

CountingProcess::CountingProcess(const std::vector<std::string>& arguments,
                                 const Variables& variables)
    : folder_descriptor_(open(folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      output_(open_for_append(folder() / kOutputFile)),
      process_(command_for(arguments, variables)) {
  // The read end of the request pipe stays open here, so that writing to a dead program raises no
  // SIGPIPE. This process may be a user's, whose signal handling we must not change.
  replies_.write_end = {};
  for (const auto& [name, value] : variables) variable_names_.push_back(name);
}

Command CountingProcess::command_for(const std::vector<std::string>& arguments,
                                     const Variables& variables) const {
  require_valgrind();
  Command command{
      .arguments = {find_valgrind(), "--command-line-only=yes", "--quiet", "--tool=callgrind",
                    "--instr-atstart=no", "--vgdb=no", "--sigill-diagnostics=yes",
                    "--callgrind-out-file=" + counting::shared_file(counting::kDumpFile).string()},
      .variables = variables,
      .descriptors = {{STDOUT_FILENO, output_.get()},
                      {STDERR_FILENO, output_.get()},
                      {kRequestDescriptor, requests_.read_end.get()},
                      {kReplyDescriptor, replies_.write_end.get()},
                      {counting::kFolderDescriptor, folder_descriptor_.get()}}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  // An idle OpenMP thread would otherwise spin, and be counted.
  command.variables.emplace("OMP_WAIT_POLICY", "passive");
  return command;
}

Counted CountingProcess::count(const CountRequest& request, const Patience& patience) {
  const auto dump_of = [&](int repeat) {
    return folder() / fmt::format("{}.{}", counting::kDumpFile, repeat + 1);
  };
  fs::remove(folder() / counting::kReplyFile);
  for (int repeat = 0; repeat < request.repeats; ++repeat) fs::remove(dump_of(repeat));
  write_file_quickly(folder() / counting::kRequestFile,
                     dump_line({{"task", request.task},
                                {"number", request.number},
                                {"repeats", request.repeats},
                                {"threads", request.threads},
                                {"variables", variable_names_}}));
  is_ready_ = false;
  int status = 0;
  if (!write_all(requests_.write_end.get(), "\n") || !await_reply(patience) ||
      read(replies_.read_end.get(), &status, sizeof status) != sizeof status)
    throw_cause_of_death(process_.finish(Clock::now() + kTimeToExit));
  is_ready_ = true;

  const std::optional<std::string> answer = try_read_file(folder() / counting::kReplyFile);
  if (!answer) {
    throw_cause_of_death(WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                             : ExitStatus{.code = WEXITSTATUS(status)});
  }
  const Json reply = parse_json(*answer, "the counted process's reply");
  throw_if_error(reply);
  Counted counted{.pid = reply.at("pid"), .environment = reply.at("environ")};
  for (int repeat = 0; repeat < request.repeats; ++repeat) {
    std::string dump = try_read_file(dump_of(repeat)).value_or("");
    CallgrindStats& stats = counted.repeats.emplace_back(
        dump.empty() ? CallgrindStats{} : parse_callgrind(dump, "Callgrind's file"));
    if (stats.counts() == 0) {
      throw std::runtime_error(
          "Callgrind counted nothing; check that USERBENCH_VALGRIND, or the valgrind on PATH, is "
          "really Valgrind");
    }
    stats.number_per_run = request.number;
    stats.isa = reply.at("isa");
    stats.callgrind_out = std::move(dump);
  }
  return counted;
}

bool CountingProcess::await_reply(const Patience& patience) const {
  const auto limit = [&] { return patience ? patience() : Clock::time_point::max(); };
  for (Clock::time_point until = limit();;) {
    if (wait_readable(replies_.read_end.get(), process_.pid(), until)) return true;
    const Clock::time_point later = limit();
    if (later == until) return false;
    until = later;
  }
}

std::string CountingProcess::output() const {
  return try_read_file(folder() / kOutputFile).value_or("");
}

std::string CountingProcess::take_output() {
  std::string text = output();
  std::error_code ignored;
  fs::resize_file(folder() / kOutputFile, 0, ignored);
  return text;
}

void CountingProcess::throw_cause_of_death(ExitStatus status) const {
  const std::string printed = output();
  if (printed.find("unhandled instruction bytes") != std::string::npos) {
    throw Failure(
        "Valgrind cannot run an instruction{}; it has no AVX-512 or AMX, so build for AVX2 (not "
        "-march=native) and leave ATEN_CPU_CAPABILITY unset",
        faulting_function(printed));
  }
  if (status.signal != 0) {
    throw Failure("the counted process died of {}{}", signal_name(status.signal),
                  faulting_function(printed));
  }
  const std::vector<std::string> lines = split(printed, '\n');
  throw Failure("the counted process exited early, with status {}{}", status.code,
                lines.empty() ? "" : "; its output ends with: " + lines.back());
}

void require_valgrind() {
  std::ignore = find_valgrind();
  if (can_count()) return;
  throw InputError(
      "counting instructions needs Valgrind's headers, which this userbench was built without; "
      "install Valgrind and build it again");
}

}  // namespace userbench
