#include "apps/scan_watch.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "apps/console.h"

namespace cairn {
namespace {

void WarnOften(size_t& count, const std::string& message) {
  constexpr size_t kMostWarnings = 5;
  if (++count > kMostWarnings) return;
  Warn(message + (count == kMostWarnings ? "; more of these are only counted" : ""));
}

}  // namespace

void ScanWatch::WatchClock(size_t index, double time_s) {
  const std::optional<double> last_s = std::exchange(last_time_s_, time_s);
  if (!last_s) return;
  const double step_s = time_s - *last_s;
  if (step_s < -1e-3) {
    WarnOften(clock_faults_,
              fmt::format("scan {}: the time steps back by {:.3f} s", index, -step_s));
  } else if (step_s < 1e-3) {
    WarnOften(clock_faults_, fmt::format("scan {}: the time repeats", index));
  } else if (period_s_ > 0 && step_s > 1 + 10 * period_s_) {
    WarnOften(clock_faults_, fmt::format("scan {}: the time has a gap of {:.1f} s", index, step_s));
  } else {
    period_s_ = period_s_ == 0 ? step_s : std::lerp(period_s_, step_s, 0.1);
  }
}

void ScanWatch::Observe(size_t index, const ScanResult& scan) {
  if (scan.state == TrackingState::kSkipped) return;
  WatchClock(index, scan.time_s);
  if (scan.sweep_s == 0 && !std::exchange(lacks_point_times_, true)) {
    Say("The scans have no point times, or all the same, so only the data can tell their skew.");
  }
  const bool is_lost = scan.state == TrackingState::kLost;
  if (!std::exchange(is_lost_, is_lost) && is_lost)
    WarnOften(losses_, fmt::format("scan {}: lost", index));
}

}  // namespace cairn
