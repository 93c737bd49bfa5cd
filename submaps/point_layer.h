#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "cairn/pose.h"
#include "ndt/thin_scan.h"

namespace cairn {

// The labelled points that a node keeps for export: the first to fall into each voxel.
class PointLayer {
 public:
  explicit PointLayer(double voxel_m) : voxels_per_m_(static_cast<float>(1 / voxel_m)) {}

  void Add(std::span<const ThinPoint> points, const Pose& node_from_scan);
  void Clear();

  const std::vector<ThinPoint>& points() const { return points_; }

 private:
  float voxels_per_m_;
  std::vector<ThinPoint> points_;
  tsl::robin_map<VoxelKey, uint64_t, VoxelKeyHash> taken_;  // A bit for each of 4x4x4 voxels.
};

}  // namespace cairn
