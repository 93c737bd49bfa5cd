#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

#include "cairn/pose.h"

namespace cairn {

// The length of the path up to each pose.
std::vector<double> Travelled(std::span<const Pose> poses);

// The rigid motion that takes the estimate's positions nearest to the reference's.
Pose Alignment(std::span<const Pose> reference, std::span<const Pose> estimate);

// The root mean square distance between positions, after that.
double AbsoluteError(std::span<const Pose> reference, std::span<const Pose> estimate);

// ate_m and, for a path of over 100 m, KITTI's drift_percent and drift_deg_per_100m over segments
// of 100 to 800 m. Throws if the lengths differ.
nlohmann::ordered_json ScoreTrajectory(std::span<const Pose> reference,
                                       std::span<const Pose> estimate);

}  // namespace cairn
