#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cairn/registration.h"
#include "geometry/block_grid.h"
#include "geometry/lie.h"
#include "loop/atlas.h"
#include "loop/range_image.h"

namespace cairn {

// A scan that is farther from a node lies outside its submap.
inline constexpr double kSubmapReachM = 20;

// A submap is bent by the drift within it, which registration cannot see.
inline Matrix6d SubmapError() { return Variances(0.05, 0.002); }

// A scan, and how well it registered in odometry.
struct Keyframe {
  Keyframe() = default;
  Keyframe(const DownsampledScan& scan, double odometry_fit, const Matrix6d& odometry_covariance);

  CellLevels cells;
  RangeImage rays;
  std::vector<ScanPoint> sample;  // Of its points.
  double fit = 0;
  Matrix6d covariance = Matrix6d::Identity();
};

Keyframe KeyframeOf(const Atlas& atlas, size_t node);

// In the node's frame: the points that were kept as the sensor came up to it, and went on.
std::vector<ScanPoint> PointsAround(const Atlas& atlas, size_t node);

// What a map knows of the surroundings of one node.
class Submap {
 public:
  Submap(const Atlas& atlas, size_t id);

  // The cells that the node's own scan hit, in its frame.
  std::vector<Cell> View() const;
  Eigen::Isometry3f GridFrom(const Pose& node_from_scan) const {
    return (Eigen::Translation3d(-grids.origin) * odom_from_node * node_from_scan).cast<float>();
  }

  // Whether the map has a point in the same quarter-metre voxel as this one in the node's frame.
  bool IsOccupied(const Eigen::Vector3f& point) const;

  size_t node;
  Pose odom_from_node;
  const ClassSet& classes;
  GridLevels grids;  // In the odom frame of the node's piece.
  DownsampledScan scan;
  RangeImage rays;

 private:
  const Atlas& atlas_;
  mutable std::optional<VoxelSet> occupied_;  // Few places need it.
};

// Registers a keyframe from guesses of node_from_scan, and gives the match in the node's frame. Its
// covariance includes the submap's own errors.
Registration RegisterIn(const Keyframe& keyframe, const Submap& submap,
                        std::span<const Pose> guesses);
// The same on the finest level alone, for a guess that is nearly right.
Registration RefineIn(const Keyframe& keyframe, const Submap& submap, const Pose& guess);

}  // namespace cairn
