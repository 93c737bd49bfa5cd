#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

namespace cairn {

// Each point's height above the ground beneath it. The ground may slope, but not step. NaN for a
// stray point under it. The points have z up, and lie within `range_m` of the origin along x and y.
std::vector<float> HeightsAboveGround(std::span<const Eigen::Vector3f> points, float range_m);

}  // namespace cairn
