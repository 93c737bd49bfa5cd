#pragma once

#include <cmath>
#include <cstddef>

namespace cairn {

// A dense sensor shows much the same in scan after scan. So only key scans are segmented and give
// the map its points, up to a rate of voxels. With a thin or slow sensor, that is every scan.
class KeyScans {
 public:
  // Takes the scans in order. Returns whether this is one, and then needs to be told its size.
  bool Takes(double time_s) {
    constexpr double kVoxelsPerSecond = 50'000;
    constexpr double kFreeVoxels = 7'000;  // Of each scan. A thin one has none to spare.
    constexpr double kLongestS = 0.45;
    const double elapsed_s = time_s - last_key_s_;
    const bool is_key = !(time_s > last_s_) || elapsed_s > kLongestS ||
                        kFreeVoxels + elapsed_s * kVoxelsPerSecond >= static_cast<double>(voxels_);
    last_s_ = time_s;
    if (is_key) last_key_s_ = time_s;
    return is_key;
  }
  void SetVoxels(size_t voxels) { voxels_ = voxels; }

 private:
  size_t voxels_ = 0;  // Of the last key scan.
  double last_s_ = INFINITY;
  double last_key_s_ = 0;
};

}  // namespace cairn
