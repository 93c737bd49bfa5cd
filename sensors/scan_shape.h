#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "cairn/scan.h"

namespace cairn {

// How a scan's returns lie around the origin, by a sample of them. That tells clouds which are not
// those of a 3D lidar, in metres and in its own frame.
class ScanShape {
 public:
  ScanShape() = default;
  explicit ScanShape(std::span<const Eigen::Vector3f> points);

  // Whether there are enough returns to tell anything.
  bool is_known() const { return is_known_; }
  size_t points() const { return points_; }
  // The median of each coordinate.
  const Eigen::Vector3f& centre() const { return centre_; }

  // Why no such lidar gives this scan, and what would do.
  std::optional<std::string> Fault(double max_range_m) const;

  // The share of the returns that have left their directions for others. A lidar's beams stay where
  // they are in its own frame: a change of scene only adds returns to some, or takes them away.
  double MovedShare(const ScanShape& other) const;
  // Of the returns in the direction that has most. A lidar's beams limit them.
  float densest() const { return *std::max_element(returns_.begin(), returns_.end()); }

 private:
  static constexpr int kAzimuths = 12;
  static constexpr int kElevations = 18;

  size_t points_ = 0;
  bool is_known_ = false;
  bool is_planar_ = false;
  bool is_spherical_ = false;
  float weight_ = 1;  // The points that one of the sample stands for.
  float near_m_ = 0;  // The lower quartile of the ranges.
  float farthest_m_ = 0;
  Eigen::Vector3f centre_ = Eigen::Vector3f::Zero();
  std::array<float, size_t{kAzimuths} * kElevations> returns_{};  // By direction.
};

}  // namespace cairn
