#include "run/progress.hpp"

#include <algorithm>
#include <cmath>
#include <indicators/progress_bar.hpp>
#include <sstream>

#include "base/text.hpp"
#include "os/console.hpp"

namespace userbench {
namespace {

std::string draw_bar(double fraction) {
  std::ostringstream drawing;
  indicators::ProgressBar bar{indicators::option::BarWidth{20},
                              indicators::option::Stream{drawing}};
  bar.set_progress(static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * 100));
  return std::string(trim(drawing.str()));
}

}  // namespace

Progress::Progress(const std::string& id, std::size_t position, std::size_t total)
    : label_(printable(fmt::format("[{}/{}] {}", position, total, id))) {
  if (!interactive_width()) print_note(label_ + " ...");
}

void Progress::update(std::string_view phase, double fraction) {
  // A log has no bar, and gets a line at most this often.
  constexpr double kLogEveryS = 10;
  if (phase != phase_) {
    phase_ = phase;
    phase_started_ = Clock::now();
  }
  std::string doing(phase);
  if (const double elapsed_s = seconds_since(phase_started_); fraction > 0 && elapsed_s > 0.5)
    doing += fmt::format(", up to {} s left",
                         std::ceil(elapsed_s * std::max(0.0, 1 - fraction) / fraction));
  if (interactive_width()) {
    print_status(fmt::format("{} {} {}", label_, draw_bar(fraction), doing));
  } else if (seconds_since(started_) > kLogEveryS * (lines_logged_ + 1)) {
    lines_logged_ = std::floor(seconds_since(started_) / kLogEveryS);
    print_note("{}: {} ...", label_, doing);
  }
}

void Progress::finish(std::string_view outcome) const {
  print_note("{}: {} ({:.1f} s)", label_, outcome, seconds_since(started_));
}

}  // namespace userbench
