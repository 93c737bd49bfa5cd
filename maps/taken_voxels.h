#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "cairn/pose.h"
#include "geometry/block_grid.h"

namespace cairn {

// The voxels that have their point already, in tiles that can be forgotten.
class TakenVoxels {
 public:
  explicit TakenVoxels(double voxel_m)
      : voxel_m_(voxel_m), tile_voxels_(4 * std::ceil(kTileM / (4 * voxel_m))) {}

  // Whether the voxel was free.
  bool Take(const Eigen::Vector3d& position) {
    const Eigen::Array3d index = (position / voxel_m_).array().floor();
    const Eigen::Array3d tile = (index / tile_voxels_).floor();
    if (last_ == nullptr || (tile != last_tile_).any()) {
      last_tile_ = tile;
      last_ = &tiles_[{tile.x(), tile.y(), tile.z()}];
    }
    return last_->Insert((index - tile * tile_voxels_).cast<int>());
  }

  // Keeps the tiles that these nodes can reach.
  void KeepNear(std::span<const Pose> nodes, double range_m) {
    const double tile_m = tile_voxels_ * voxel_m_;
    last_ = nullptr;
    std::erase_if(tiles_, [&](const auto& tile) {
      const Eigen::Vector3d centre = (Eigen::Array3d(tile.first.data()) + 0.5) * tile_m;
      return std::none_of(nodes.rbegin(), nodes.rend(), [&](const Pose& node) {
        return (node.translation() - centre).norm() < range_m + tile_m;
      });
    });
  }

 private:
  static constexpr double kTileM = 64;

  double voxel_m_;
  double tile_voxels_;
  std::map<std::array<double, 3>, VoxelSet> tiles_;
  Eigen::Array3d last_tile_ = Eigen::Array3d::Zero();
  VoxelSet* last_ = nullptr;
};

}  // namespace cairn
