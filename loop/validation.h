#pragma once

#include <optional>
#include <span>

#include "cairn/options.h"
#include "ndt/thin_scan.h"
#include "submaps/submaps.h"

namespace cairn {

// The newest node's own scan, and how well it registered in odometry.
struct Sighting {
  CellLevels cells;
  double fit = 0;
  Matrix6d covariance = Matrix6d::Identity();
};

// Registers the sighting against a node's reloaded submap, from guesses of node_from_newest.
// Returns the loop if the match is nearly as good as odometry's was, and holds in every direction.
std::optional<Edge> Validate(const Sighting& sighting, const Submaps& submaps, size_t node,
                             std::span<const Pose> guesses, const LoopOptions& options);

}  // namespace cairn
