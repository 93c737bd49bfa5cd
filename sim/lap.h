#pragma once

#include <vector>

#include "cairn/pose.h"

namespace cairn {

// A closed lap on level ground: a rectangle with round corners, driven counterclockwise. It starts
// at the origin, facing along x.
class Lap {
 public:
  static constexpr double kCornerRadiusM = 10;

  Lap(double width_m, double height_m) : width_m_(width_m), height_m_(height_m) {}

  double length_m() const;

  // On the ground, facing the way of travel, `left_m` to the left of the line. Any distance will
  // do.
  Pose At(double distance_m, double left_m = 0) const;

  // How far a point is from the line.
  double DistanceTo(const Eigen::Vector2d& point) const;

 private:
  double width_m_;
  double height_m_;
};

}  // namespace cairn
