#pragma once

#include "loop/atlas.h"
#include "slam/frame.h"

namespace cairn {

// How odometry's errors add up.

// Carries the covariance of a scan's pose in the map on to the next scan.
Matrix6d Drifted(const Matrix6d& covariance, const ScanResult& last, const Frame& frame);

// From the atlas's last node to one that is about to be added.
Edge OdometryEdgeTo(const Node& next, const Atlas& atlas);

}  // namespace cairn
