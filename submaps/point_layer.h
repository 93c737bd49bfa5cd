#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "cairn/pose.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

class VoxelSet {
 public:
  // Whether the voxel is new.
  bool Insert(const Eigen::Vector3i& voxel) {
    uint64_t& block = blocks_[PackVoxel({voxel.x() >> 2, voxel.y() >> 2, voxel.z() >> 2})];
    const uint64_t bit = uint64_t{1}
                         << ((voxel.x() & 3) | (voxel.y() & 3) << 2 | (voxel.z() & 3) << 4);
    return (std::exchange(block, block | bit) & bit) == 0;
  }

  void Clear() { blocks_.clear(); }

 private:
  tsl::robin_map<VoxelKey, uint64_t, VoxelKeyHash> blocks_;  // A bit for each of 4x4x4 voxels.
};

// The labelled points that a node keeps for export: the first to fall into each voxel.
class PointLayer {
 public:
  explicit PointLayer(double voxel_m) : voxels_per_m_(static_cast<float>(1 / voxel_m)) {}

  void Add(std::span<const ScanPoint> points, const Pose& node_from_scan);
  void Clear();

  // Those that came since the last call. Their voxels stay taken.
  std::vector<ScanPoint> TakeNew() { return std::exchange(points_, {}); }

 private:
  float voxels_per_m_;
  std::vector<ScanPoint> points_;
  VoxelSet taken_;
};

}  // namespace cairn
