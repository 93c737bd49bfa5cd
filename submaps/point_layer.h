#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "cairn/pose.h"
#include "submaps/class_votes.h"

namespace cairn {

class VoxelSet {
 public:
  // Whether the voxel is new.
  bool Insert(const Eigen::Vector3i& voxel) {
    uint64_t& block = blocks_[BlockOf(voxel)];
    const uint64_t bit = BitOf(voxel);
    return (std::exchange(block, block | bit) & bit) == 0;
  }

  bool Contains(const Eigen::Vector3i& voxel) const {
    const auto block = blocks_.find(BlockOf(voxel));
    return block != blocks_.end() && (block->second & BitOf(voxel)) != 0;
  }

  void Clear() { blocks_.clear(); }

 private:
  static VoxelKey BlockOf(const Eigen::Vector3i& voxel) {
    return PackVoxel({voxel.x() >> 2, voxel.y() >> 2, voxel.z() >> 2});
  }
  static uint64_t BitOf(const Eigen::Vector3i& voxel) {
    return uint64_t{1} << ((voxel.x() & 3) | (voxel.y() & 3) << 2 | (voxel.z() & 3) << 4);
  }

  tsl::robin_map<VoxelKey, uint64_t, VoxelKeyHash> blocks_;  // A bit for each of 4x4x4 voxels.
};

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
