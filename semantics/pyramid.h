#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ndt/voxel_cloud.h"

namespace cairn {

// For each row of a result, the rows of an input that it draws on.
struct Groups {
  std::vector<int32_t> first;    // Group i is members[first[i]] up to members[first[i + 1]].
  std::vector<int32_t> members;  // Empty if each group is the input rows first[i] onwards.
  std::vector<float> weights;    // Per member, for interpolation.

  size_t size() const { return first.size() - 1; }
};

// PointNet++'s sampling and grouping, read off an octree instead of searched for. Level 0 is the
// voxel cloud; each further level doubles the voxel, and samples the centroid of each.
class Pyramid {
 public:
  static constexpr int kLevels = 6;

  struct Level {
    float voxel_m = 0;
    std::vector<uint64_t> keys;
    std::vector<Distribution> shapes;
    std::vector<float> intensities;
    Groups children;    // The level below's samples in this voxel. From level 1.
    Groups neighbours;  // This level's samples in the 3x3x3 voxels around. From level 1.
    Groups coarser;     // The level above's nearest samples, by inverse squared distance.

    size_t size() const { return keys.size(); }
  };

  // Replaces the content, reusing memory.
  void Assign(const VoxelCloud& cloud);

  const Level& operator[](int level) const { return levels_[level]; }

 private:
  // Sample indices by position. Where there is no sample they hold the level's size, and one
  // further row stands for that missing sample, so that look-ups need no branch.
  using Octants = std::array<int32_t, 8>;
  using Block = std::array<int32_t, 27>;

  void Sample(int level);
  void SearchTop();
  void FindNeighbours(int level);
  void ListCoarser(int level);

  std::array<Level, kLevels> levels_;
  std::array<std::vector<Octants>, kLevels> octants_;
  std::array<std::vector<uint8_t>, kLevels> filled_;  // A bit for each octant that has a sample.
  std::array<std::vector<Block>, kLevels> blocks_;
};

}  // namespace cairn
