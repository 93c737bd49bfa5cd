#pragma once

#include <span>
#include <vector>

#include "cairn/pose.h"
#include "geometry/block_grid.h"
#include "submaps/class_votes.h"

namespace cairn {

// The labelled points that a node keeps for export: the first to fall into each voxel, with the
// class that all views give it, up to the next node.
class PointLayer {
 public:
  explicit PointLayer(double voxel_m) : voxel_m_(voxel_m) {}

  // Starts the next node's. Returns that node's own scan as it is to be stored.
  std::vector<ScanPoint> Begin(std::span<const ScanPoint> own, const Pose& odom_from_node);
  void Add(std::span<const ScanPoint> points, const Pose& odom_from_scan);

  // Those that were added, in the node's frame. Each Add may change their classes.
  std::vector<ScanPoint> Later() { return Labelled(later_); }

 private:
  // With the class that the votes give each, and without those that are ignored.
  std::vector<ScanPoint> Labelled(std::span<const ScanPoint> points);

  double voxel_m_;
  Pose odom_from_node_ = Pose::Identity();
  std::vector<ScanPoint> later_;  // Each with what its own view made of it.
  VoxelSet taken_;
  ClassVotes votes_;
};

}  // namespace cairn
