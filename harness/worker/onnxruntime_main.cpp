#include <string_view>

#include "base/errors.hpp"
#include "engines/onnxruntime/onnx_worker.hpp"
#include "os/memory/memory.hpp"
#include "protocol/serve.hpp"

int main(int argc, char** argv) try {
  if (argc != 2 || std::string_view(argv[1]) != "--serve")
    throw userbench::InputError(
        "this program is started by userbench; try 'userbench run cpu --help'");
  userbench::limit_to_available_memory();
  userbench::serve_supervisor(*userbench::make_onnx_worker());
  return userbench::kExitOk;
} catch (const std::exception& error) {
  return userbench::report_error(error);
}
