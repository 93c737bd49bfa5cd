#pragma once

#include <optional>
#include <string>

#include "cairn/slam.h"

namespace cairn {

// Tells the user of faults in the scans' clock, and of lost tracking: the first few of each kind.
class ScanWatch {
 public:
  void Observe(size_t index, const ScanResult& scan);

  size_t clock_faults() const { return clock_faults_; }

 private:
  void WatchClock(size_t index, double time_s);

  std::optional<double> last_time_s_;
  double period_s_ = 0;
  size_t clock_faults_ = 0;
  size_t losses_ = 0;
  bool is_lost_ = true;
  bool lacks_point_times_ = false;
};

}  // namespace cairn
