#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <vector>

#include "loop/submap.h"

namespace cairn {

// The test of "the same place", for loops, merging, extending and localizing. It weighs what scans
// have seen, at one hypothesis of where they lie in a map, against two others:
//
// - They show another place of the same kind. Then their cells lie less well on the map's or have
//   another class, and the rays of each side pass through what the other holds to be solid.
// - They show a place that only repeats this one's pattern, such as the next row of an orchard.
//   Then they fit about as well when slid along the street or row. Or else, as at a row's end, they
//   fit only in outline: less closely than the place itself would, and with rays through details.
//
// The ground fits anywhere, and is left out. The rest is judged in patches, each of which counts
// once however often it is seen. So evidence grows with new structure, and not with time.
class Evidence {
 public:
  // All scans share one odom frame. `match` is that of RegisterIn. Returns the LogRatio that this
  // scan has by itself.
  double Add(const Keyframe& keyframe, const Pose& odom_from_scan, const Submap& submap,
             const Registration& match);

  // Logs of likelihood ratios: against the first, against the second, and against the likelier.
  double Agreement() const { return sum_[kAgreement]; }
  double Distinctness() const { return DistinctnessOf(sum_); }
  double LogRatio() const { return std::min(Agreement(), Distinctness()); }

 private:
  enum Term { kAgreement, kContrast, kCloseness };
  using Terms = Eigen::Array3d;
  struct Witness {
    const Cell* cell = nullptr;
    Terms terms;
  };
  struct Patch {
    double cells = 0;
    Terms mean = Terms::Zero();
  };
  enum Side : VoxelKey { kScan, kMovable, kMap };

  // Where nothing stands out, a close fit proves nothing. So closeness can only count against.
  static double DistinctnessOf(const Terms& sum) {
    return sum[kContrast] + std::min(sum[kCloseness], 0.0);
  }
  // What each of the scan's cells says of the match.
  static std::vector<Witness> WitnessesOf(const Keyframe& keyframe, const Submap& submap,
                                          const Registration& match);
  void Count(Side side, VoxelKey key, const Patch& more);

  float patch_m_ = 0;
  std::array<tsl::robin_map<VoxelKey, Patch, VoxelKeyHash>, 3> patches_;  // By Side.
  Terms sum_ = Terms::Zero();
};

}  // namespace cairn
