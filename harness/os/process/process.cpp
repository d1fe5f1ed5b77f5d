#include "os/process/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/errors.hpp"
#include "base/sequences.hpp"
#include "base/text.hpp"
#include "os/files/folders.hpp"

namespace userbench {
namespace {

/// This is above every descriptor number that a Command assigns.
constexpr int kFirstSpareDescriptor = 16;

Descriptor spare_copy(int fd) {
  return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, kFirstSpareDescriptor));
}

/// A Command laid out for exec beforehand, since a forked child must not allocate.
class Executable {
 public:
  explicit Executable(const Command& command)
      : arguments_(command.arguments), folder_(command.folder), entry_(command.confinement) {
    variables_ = assignments_over_ours(command.variables);
    argv_ = null_terminated(arguments_);
    envp_ = null_terminated(variables_);
    // The sources are copied, because one descriptor's target number may be another's source.
    for (const auto& [target, source] : command.descriptors)
      descriptors_.emplace(target, spare_copy(source));
  }

  /// Returns only on failure, with errno set.
  void exec() const {
    if (!entry_.enter()) return;
    for (const auto& [target, source] : descriptors_)
      if (dup2(source.get(), target) < 0) return;
    if (!folder_.empty() && chdir(folder_.c_str()) != 0) return;
    execvpe(argv_.front(), argv_.data(), envp_.data());
  }

 private:
  std::vector<std::string> arguments_;
  fs::path folder_;
  ConfinementEntry entry_;
  std::vector<std::string> variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  std::map<int, Descriptor> descriptors_;
};

/// While this lives, a descendant whose parent exits becomes our own child.
struct OrphanAdoption : NonCopyable {
  OrphanAdoption() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
  ~OrphanAdoption() { prctl(PR_SET_CHILD_SUBREAPER, 0); }
};

[[noreturn]] void fail_to_start(const Command& command) {
  throw InputError("cannot start {}: {}", command.arguments.front(), errno_text());
}

[[noreturn]] void become(const Executable& executable, pid_t parent, int error_pipe) {
  setpgid(0, 0);
  die_with_parent();
  if (getppid() != parent) _exit(1);  // the parent died before die_with_parent()
  std::signal(SIGPIPE, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  executable.exec();
  const char error = static_cast<char>(errno);
  write_all(error_pipe, {&error, 1});
  _exit(1);
}

}  // namespace

Variables environment_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string join_by_colon(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

std::vector<std::string> assignments_over_ours(Variables variables) {
  variables.merge(environment_variables());
  return mapped(variables, [](const auto& own) { return own.first + '=' + own.second; });
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers = mapped(strings, [&](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError("cannot make a pipe: " + errno_text());
  return {.read_end = Descriptor(ends[0]), .write_end = Descriptor(ends[1])};
}

Descriptor make_memory_file(std::string_view content) {
  Descriptor file(memfd_create("userbench", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content) || lseek(file.get(), 0, SEEK_SET) != 0)
    throw InputError("cannot make a file in memory: " + errno_text());
  return file;
}

ChildProcess::ChildProcess(const Command& command) {
  const Executable executable(command);
  Pipe errors = make_pipe();
  errors.write_end = spare_copy(errors.write_end.get());
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) fail_to_start(command);
  if (pid_ == 0) become(executable, parent, errors.write_end.get());

  errors.write_end = {};
  const std::string error = read_all(errors.read_end.get()).value_or("");
  if (!error.empty()) {
    kill();
    errno = static_cast<unsigned char>(error.front());
    fail_to_start(command);
  }
}

ChildProcess::ChildProcess(const std::function<int()>& make) {
  const OrphanAdoption adoption;
  pid_ = make();
  siginfo_t info{};
  if (pid_ <= 0 || waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0)
    throw Failure("the new process {} is not ours to wait for", pid_);
}

ExitStatus ChildProcess::finish(Clock::time_point deadline) {
  if (!status_) wait_readable(-1, pid_, deadline);
  return kill();
}

ExitStatus ChildProcess::wait() {
  siginfo_t info{};
  while (!status_ && waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT) < 0 &&
         errno == EINTR) {
  }
  return kill();
}

ExitStatus ChildProcess::kill() {
  if (status_) return *status_;
  // The process is not reaped yet, so its id cannot have passed to another.
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  // LLVM's and Intel's OpenMP keep this file for each process, and remove it only at a normal exit.
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", pid_, getuid()).c_str());
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  return status_.emplace(WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                             : ExitStatus{.code = WEXITSTATUS(status)});
}

void ChildProcess::pause() {
  if (status_) return;
  ::kill(-pid_, SIGSTOP);
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT) < 0 &&
         errno == EINTR) {
  }
}

void ChildProcess::resume() {
  if (!status_) ::kill(-pid_, SIGCONT);
}

bool ChildProcess::was_continued() const {
  siginfo_t info{};
  return !status_ && waitid(P_PID, static_cast<id_t>(pid_), &info, WCONTINUED | WNOHANG) == 0 &&
         info.si_pid != 0;
}

void replace_process(const Command& command) {
  const Executable executable(command);
  executable.exec();
  fail_to_start(command);
}

ProgramOutput run_program(const std::vector<std::string>& arguments, std::string_view input,
                          const Variables& variables) {
  const Descriptor in = make_memory_file(input);
  const Descriptor out = make_memory_file("");
  const Descriptor errors = make_memory_file("");
  const ExitStatus status = ChildProcess({.arguments = arguments,
                                          .variables = variables,
                                          .descriptors = {{STDIN_FILENO, in.get()},
                                                          {STDOUT_FILENO, out.get()},
                                                          {STDERR_FILENO, errors.get()}}})
                                .wait();
  const auto text_of = [](const Descriptor& file) {
    lseek(file.get(), 0, SEEK_SET);
    return std::string(trim(read_all(file.get()).value_or("")));
  };
  return {status.code == 0 && status.signal == 0, text_of(out), text_of(errors)};
}

std::optional<std::string> capture_output(const std::vector<std::string>& arguments) {
  try {
    const ProgramOutput output = run_program(arguments);
    return output.succeeded ? std::optional(output.out) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

int fork_helper(const char* name, const std::vector<int>& kept, const std::function<void()>& work) {
  const int pid = fork();
  if (pid < 0) throw InputError("cannot start a process: " + errno_text());
  if (pid > 0) return pid;
  try {
    setsid();
    prctl(PR_SET_NAME, name);
    for (const int fd : numbers_in("/proc/self/fd"))
      if (!has_item(kept, fd)) close(fd);
    work();
  } catch (...) {  // unwinding would carry on as a second copy of the caller
    _exit(1);
  }
  _exit(0);
}

void die_with_parent() { prctl(PR_SET_PDEATHSIG, SIGKILL); }

int this_thread_id() { return static_cast<int>(syscall(SYS_gettid)); }

}  // namespace userbench
