#include "trace/chrome/trace_file.hpp"

#include <new>

namespace userbench {
namespace {

constexpr std::size_t kSpillBytes = 1 << 20;

}  // namespace

TraceFile::TraceFile(const fs::path& path) : file_(path) {
  if (path.extension() != ".gz") return;
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  gzip_.reset(new z_stream{});
  if (deflateInit2(gzip_.get(), Z_BEST_SPEED, Z_DEFLATED, kWindowWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

void TraceFile::EndDeflate::operator()(z_stream* stream) const {
  deflateEnd(stream);
  delete stream;
}

void TraceFile::spill() {
  if (text_.size() >= kSpillBytes) write_text(false);
}

void TraceFile::commit() {
  write_text(true);
  file_.commit();
}

void TraceFile::write_text(bool is_last) {
  if (gzip_) {
    std::string packed(kSpillBytes, '\0');
    gzip_->next_in = reinterpret_cast<Bytef*>(text_.data());
    gzip_->avail_in = static_cast<uInt>(text_.size());
    do {
      gzip_->next_out = reinterpret_cast<Bytef*>(packed.data());
      gzip_->avail_out = kSpillBytes;
      deflate(gzip_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);
      file_.write({packed.data(), kSpillBytes - gzip_->avail_out});
    } while (gzip_->avail_out == 0);
  } else {
    file_.write(text_);
  }
  text_.clear();
}

}  // namespace userbench
