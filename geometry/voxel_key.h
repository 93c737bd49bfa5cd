#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>

namespace cairn {

// A voxel's three indices in 21 bits each. They wrap around, so keys are unique only within a
// million voxels of each other, which any one grid is.
using VoxelKey = uint64_t;

inline Eigen::Vector3i VoxelOf(const Eigen::Vector3f& point, float voxels_per_m) {
  const auto floor = [&](float value) {
    const float scaled = value * voxels_per_m;
    const auto truncated = static_cast<int>(scaled);
    return truncated - (scaled < static_cast<float>(truncated) ? 1 : 0);
  };
  return {floor(point.x()), floor(point.y()), floor(point.z())};
}

inline VoxelKey PackVoxel(const Eigen::Vector3i& voxel) {
  const auto bits = [](int index) { return static_cast<uint64_t>(index) & 0x1FFFFF; };
  return bits(voxel.x()) | bits(voxel.y()) << 21 | bits(voxel.z()) << 42;
}

// Sparse grids keep their voxels in blocks of 8x8x8.
inline constexpr size_t kBlockVoxels = 512;

inline VoxelKey BlockKey(const Eigen::Vector3i& voxel) {
  return PackVoxel({voxel.x() >> 3, voxel.y() >> 3, voxel.z() >> 3});
}

inline int SlotInBlock(const Eigen::Vector3i& voxel) {
  return (voxel.x() & 7) | (voxel.y() & 7) << 3 | (voxel.z() & 7) << 6;
}

struct VoxelKeyHash {
  size_t operator()(VoxelKey key) const { return (key ^ key >> 29) * 0x9E3779B97F4A7C15 >> 32; }
};

}  // namespace cairn
