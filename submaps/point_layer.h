#pragma once

#include <span>
#include <utility>
#include <vector>

#include "cairn/pose.h"
#include "geometry/block_grid.h"
#include "submaps/class_votes.h"

namespace cairn {

// The labelled points that a node keeps for export: the first to fall into each voxel, with the
// class that all views so far give it.
class PointLayer {
 public:
  explicit PointLayer(double voxel_m) : voxel_m_(voxel_m) {}

  // Starts the next node's. Returns that node's own scan as it is to be stored.
  std::vector<ScanPoint> Begin(std::span<const ScanPoint> own, const Pose& odom_from_node);
  void Add(std::span<const ScanPoint> points, const Pose& odom_from_scan);

  // Those that came since the last call, in the node's frame. Their voxels stay taken. The list
  // is valid until the next Begin or Add.
  std::span<const ScanPoint> TakeNew() {
    return std::span(points_).subspan(std::exchange(given_, points_.size()));
  }

 private:
  double voxel_m_;
  Pose node_from_odom_ = Pose::Identity();
  std::vector<ScanPoint> points_;
  size_t given_ = 0;
  VoxelSet taken_;
  ClassVotes votes_;
};

}  // namespace cairn
