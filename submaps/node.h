#pragma once

#include <cstddef>

#include "cairn/pose.h"
#include "descriptors/histogram.h"

namespace cairn {

// A perspective on the map. Its frame is the sensor's at one scan.
struct Node {
  size_t scan = 0;
  double travel_m = 0;
  Pose odom_from_node = Pose::Identity();
  Histogram histogram;
};

// A measured pose between two nodes: odometry between neighbours, or a loop.
struct Edge {
  size_t older = 0;
  size_t newer = 0;
  Pose older_from_newer = Pose::Identity();
  Matrix6d covariance = Matrix6d::Identity();  // Of a motion of the newer in its own frame.
  bool is_loop = false;
};

}  // namespace cairn
