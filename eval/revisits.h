#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

#include "cairn/slam.h"

namespace cairn {

// All of these take the reference poses of the lidar.

// For each scan, whether an earlier one lies within 5 m with at least 100 m of path between them.
std::vector<bool> FindRevisits(std::span<const Pose> reference);

// accepted; false, for a loop more than 3 m or 10 degrees off; and of the stretches of revisits at
// least 20 m long, how many there are and how many have a true loop.
nlohmann::ordered_json ScoreLoops(std::span<const Pose> reference, std::span<const Loop> loops);

}  // namespace cairn
