#include "studies/timeit/snippet_compiler.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "base/errors.hpp"
#include "base/shell.hpp"
#include "base/text.hpp"
#include "library/counting/toolchain.hpp"
#include "os/console.hpp"
#include "os/files/folders.hpp"
#include "os/process/process.hpp"

namespace userbench {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kAtenHeader =
    "#include <ATen/ATen.h>\n#include <ATen/Parallel.h>\n#include <chrono>\n#include <functional>\n"
    "#include <iostream>\n#include <numeric>\n#include <thread>\n";
constexpr std::string_view kTorchHeader = "#include <torch/script.h>\n#include <torch/torch.h>\n";
/// Delays GCC's garbage collections, as each walks the whole precompiled header. The unit is KiB.
constexpr const char* kCollectLate = "--param=ggc-min-heapsize=2000000";

void stop_if_asked() {
  if (stop_signal()) throw InputError("stopped while compiling");
}

/// Waits for any other userbench that is making the same file.
Descriptor lock(const fs::path& file) {
  constexpr std::chrono::milliseconds kPause{50};
  Descriptor held = open_for_append(file.string() + ".lock");
  while (flock(held.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    stop_if_asked();
    std::this_thread::sleep_for(kPause);
  }
  return held;
}

std::string version_of(const fs::path& file) {
  return fmt::format("{} {} {}", file.string(), fs::file_size(file),
                     fs::last_write_time(file).time_since_epoch().count());
}

/// A hash of the user's own headers, which `list` names one to a line.
std::string hash_of_files(const std::string& list) {
  std::string all;
  for (const std::string& file : split(list, '\n'))
    all += stable_hash(try_read_file(file).value_or("missing"));
  return stable_hash(all);
}

class Compiler {
 public:
  Compiler(const fs::path& libtorch, bool devirtualizes) {
    const fs::path prefix = fs::canonical(libtorch).parent_path().parent_path();
    const fs::path headers = prefix / "include";
    if (!fs::exists(headers / "ATen/ATen.h")) {
      throw InputError("the headers of {} are not in {}; install them there", libtorch.string(),
                       headers.string());
    }
    command_ = find_compiler(prefix);
    // To devirtualize, GCC analyses every virtual function in LibTorch's headers, for each snippet.
    if (!devirtualizes) command_.emplace_back("-fno-devirtualize");
    // Without OpenMP, at::parallel_for would run on one thread and say nothing.
    command_.insert(command_.end(), {"-std=c++20", "-O2", "-fPIC", "-fopenmp", "-w", "-isystem",
                                     headers, "-isystem", headers / "torch/csrc/api/include"});
    folder_ = cache_folder() / "timeit" /
              stable_hash(join(command_, "\n") + version_of(command_.front()) +
                          version_of(libtorch) + std::string(kAtenHeader));
    create_folders(folder_);
  }

  [[nodiscard]] fs::path library_of(const Snippet& snippet) const {
    const std::string code = snippet.source({});
    const bool may_include_own = code.find("include") != std::string::npos;
    const fs::path stem =
        folder_ / stable_hash(code + (may_include_own ? fs::current_path().string() : ""));
    const fs::path list = stem.string() + ".includes";
    const auto library = [&] {
      return fmt::format("{}-{}.so", stem.string(),
                         hash_of_files(try_read_file(list).value_or("")));
    };
    const Descriptor held = lock(stem);
    if (fs::exists(library())) return library();

    const fs::path header = precompiled_header(snippet.needs_torch());
    for (const Snippet::Part& part : snippet.parts())
      write_file_quickly(scratch() / part.name, part.code + '\n');
    write_file_quickly(scratch() / "snippet.cpp", snippet.source(scratch()));
    const std::string draft = stem.string() + ".part";
    print_status("Compiling ...");
    // The library does not link LibTorch, because the worker that loads it already has.
    run({"-include", header, "-I", fs::current_path(), "-shared", "-fmax-errors=3", kCollectLate,
         "-MMD", "-MF", scratch() / "rule", scratch() / "snippet.cpp", "-o", draft},
        "the snippet does not compile; see above");
    write_file(list, own_includes(read_file(scratch() / "rule")));
    fs::rename(draft, library());
    return library();
  }

 private:
  [[nodiscard]] const fs::path& scratch() const { return scratch_.path(); }

  [[nodiscard]] fs::path precompiled_header(bool needs_torch) const {
    fs::path header = folder_ / (needs_torch ? "torch.hpp" : "aten.hpp");
    const std::string compiled = header.string() + ".gch";
    const Descriptor held = lock(header);
    if (fs::exists(compiled)) return header;
    print_note("Precompiling {}'s headers into {}, which takes up to a minute the first time",
               needs_torch ? "LibTorch" : "ATen", folder_.string());
    write_file(header, fmt::format("{}{}", kAtenHeader, needs_torch ? kTorchHeader : ""));
    run({"-x", "c++-header", header, "-o", compiled + ".part"},
        "LibTorch's headers do not compile; see above, and set CXX to a compiler for C++20");
    fs::rename(compiled + ".part", compiled);
    return header;
  }

  /// Lists the user's own headers in a make rule that the compiler wrote.
  [[nodiscard]] std::string own_includes(std::string rule) const {
    for (std::size_t at = rule.find("\\\n"); at != std::string::npos; at = rule.find("\\\n", at))
      rule.erase(at, 2);
    Words files = split_words(rule).value_or(split(rule, ' '));
    std::erase_if(files, [&](const std::string& file) {
      return file.starts_with(folder_.string()) || file.starts_with(scratch().string());
    });
    return join(files, "\n");
  }

  void run(const Words& arguments, const char* failure) const {
    Words words = command_;
    words.insert(words.end(), arguments.begin(), arguments.end());
    const fs::path log = scratch() / "messages";
    fs::remove(log);
    const Descriptor output = open_for_append(log);
    const ExitStatus status = ChildProcess({.arguments = words,
                                            .variables = {{"TMPDIR", scratch()}},
                                            .descriptors = {{STDOUT_FILENO, output.get()},
                                                            {STDERR_FILENO, output.get()}}})
                                  .finish(Clock::time_point::max());
    stop_if_asked();
    if (status.code == 0 && status.signal == 0) return;
    print_messages(read_file(log));
    throw InputError(failure);
  }

  /// Prints the compiler's messages, without those about our code around the snippet, and without
  /// the hundreds of candidates that a bad call to ATen lists.
  void print_messages(std::string text) const {
    constexpr int kMostLines = 30;
    const std::string folder = scratch().string() + '/';
    for (std::size_t at = text.find(folder); at != std::string::npos; at = text.find(folder, at))
      text.erase(at, folder.size());
    std::istringstream lines(text);
    int printed = 0;
    for (std::string line; std::getline(lines, line);) {
      if ((line.starts_with(kOwnCode) && line.find("error") == std::string::npos) ||
          line.find("userbench_snippet") != std::string::npos ||
          line.ends_with(": In lambda function:"))
        continue;
      if (++printed > kMostLines) {
        print_note("...");
        return;
      }
      print_note(printable(line));
    }
  }

  Words command_;
  fs::path folder_;
  ScratchFolder scratch_;
};

}  // namespace

fs::path compile_snippet(const Snippet& snippet, const fs::path& libtorch) {
  return Compiler(libtorch, snippet.may_define_virtual_functions()).library_of(snippet);
}

}  // namespace userbench
