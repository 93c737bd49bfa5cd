#pragma once

#include <cmath>
#include <cstddef>

namespace cairn {

// A dense sensor shows much the same in scan after scan. So only key scans are segmented and give
// the map its points, up to a rate of voxels. With a thin or slow sensor, that is every scan.
class KeyScans {
 public:
  // Takes the scans in order. Returns whether this is one.
  bool Takes(double time_s, size_t voxels) {
    constexpr double kVoxelsPerSecond = 120'000;
    constexpr double kLongestS = 0.45;
    const double elapsed_s = time_s - last_key_s_;
    const bool is_key = !(time_s > last_s_) || elapsed_s > kLongestS ||
                        elapsed_s * kVoxelsPerSecond >= static_cast<double>(voxels);
    last_s_ = time_s;
    if (is_key) last_key_s_ = time_s;
    return is_key;
  }

 private:
  double last_s_ = INFINITY;
  double last_key_s_ = 0;
};

}  // namespace cairn
