#include "semantics/pyramid.h"

#include <algorithm>
#include <numeric>

namespace cairn {
namespace {

// Where one of the 27 voxels around a child lies: in which of the 27 around the parent, and in
// which octant of that one.
struct Place {
  uint8_t slot;
  uint8_t octant;
};

constexpr auto kAround = [] {
  std::array<std::array<Place, 27>, 8> table{};
  for (int octant = 0; octant < 8; ++octant) {
    for (int slot = 0; slot < 27; ++slot) {
      Place& place = table[octant][slot];
      for (int axis = 0, stride = 1; axis < 3; ++axis, stride *= 3) {
        const int position = 2 + (octant >> axis & 1) + slot / stride % 3 - 1;
        place.slot += position / 2 * stride;
        place.octant += position % 2 << axis;
      }
    }
  }
  return table;
}();

// The slots of a block's eight corners. Around a child, they fall in eight different parents.
constexpr std::array<int, 8> kCorners = {0, 2, 6, 8, 18, 20, 24, 26};

}  // namespace

void Pyramid::Assign(const VoxelCloud& cloud) {
  Level& base = levels_[0];
  base.voxel_m = VoxelCloud::kVoxelM;
  base.keys = cloud.keys;
  base.shapes = cloud.shapes;
  base.intensities = cloud.intensities;
  for (int level = 1; level < kLevels; ++level) Sample(level);
  FindNeighbours();
  for (int level = 0; level < kLevels - 1; ++level) ListCoarser(level);
}

void Pyramid::Sample(int level) {
  const Level& fine = levels_[level - 1];
  Level& coarse = levels_[level];
  const auto missing = static_cast<int32_t>(fine.size());
  std::vector<int32_t>& first = coarse.children.first;
  first.resize(fine.size() + 1);
  size_t size = 0;
  for (int32_t i = 0; i < missing; ++i) {
    first[size] = i;
    size += i == 0 || fine.keys[i] >> 3 != fine.keys[i - 1] >> 3 ? 1 : 0;
  }
  first[size] = missing;
  first.resize(size + 1);

  coarse.voxel_m = 2 * fine.voxel_m;
  coarse.keys.resize(size);
  coarse.shapes.resize(size);
  coarse.intensities.resize(size);
  Octants empty;
  empty.fill(missing);
  octants_[level].assign(size + 1, empty);
  for (size_t i = 0; i < size; ++i) {
    Distribution shape;
    float intensity = 0;
    for (int32_t child = first[i]; child < first[i + 1]; ++child) {
      shape.Merge(fine.shapes[child]);
      intensity += fine.intensities[child] * fine.shapes[child].count;
      octants_[level][i][fine.keys[child] & 7] = child;
    }
    coarse.keys[i] = fine.keys[first[i]] >> 3;
    coarse.shapes[i] = shape;
    coarse.intensities[i] = intensity / shape.count;
  }
}

template <class BlockOf>
void Pyramid::ListNeighbours(int level, const BlockOf& block_of) {
  const auto missing = static_cast<int32_t>(levels_[level].size());
  Groups& groups = levels_[level].neighbours;
  groups.first.resize(missing + 1);
  blocks_[level].resize(level > 1 ? missing : 0);  // Nothing below level 1 looks at its blocks.
  int32_t size = 0;
  for (int32_t i = 0; i < missing; ++i) {
    const Block block = block_of(i);
    if (level > 1) blocks_[level][i] = block;
    if (groups.members.size() < size + block.size()) {
      groups.members.resize(size + 64 * block.size());
    }
    int32_t* members = groups.members.data();
    groups.first[i] = size;
    for (const int32_t neighbour : block) {
      members[size] = neighbour;
      size += neighbour != missing ? 1 : 0;
    }
  }
  groups.first[missing] = size;
  groups.members.resize(size);
}

// The top level is small, so it is searched. Each level below reads its blocks off the one above.
void Pyramid::FindNeighbours() {
  const std::vector<uint64_t>& top = levels_.back().keys;
  ListNeighbours(kLevels - 1, [&](int32_t i) {
    const Eigen::Vector3i centre = MortonIndex(top[i]);
    Block block;
    for (int slot = 0; slot < 27; ++slot) {
      const uint64_t key =
          MortonKey(centre + Eigen::Vector3i(slot % 3 - 1, slot / 3 % 3 - 1, slot / 9 - 1));
      auto found = std::lower_bound(top.begin(), top.end(), key);
      if (found != top.end() && *found != key) found = top.end();
      block[slot] = static_cast<int32_t>(found - top.begin());
    }
    return block;
  });
  for (int level = kLevels - 2; level >= 1; --level) {
    const int32_t* first = levels_[level + 1].children.first.data();
    const Octants* octants = octants_[level + 1].data();
    size_t parent = 0;
    ListNeighbours(level, [&](int32_t child) {
      parent += child == first[parent + 1] ? 1 : 0;
      const Block& parents = blocks_[level + 1][parent];
      const std::array<Place, 27>& around = kAround[levels_[level].keys[child] & 7];
      Block block;
      for (int slot = 0; slot < 27; ++slot) {
        block[slot] = octants[parents[around[slot].slot]][around[slot].octant];
      }
      return block;
    });
  }
}

void Pyramid::ListCoarser(int level) {
  Level& fine = levels_[level];
  const Level& coarse = levels_[level + 1];
  const std::vector<int32_t>& first = coarse.children.first;
  const auto missing = static_cast<int32_t>(coarse.size());
  Groups& groups = fine.coarser;
  groups.first.resize(fine.size() + 1);
  if (level == 0) {  // Most samples are here, so they take their parent alone.
    std::iota(groups.first.begin(), groups.first.end(), 0);
    groups.weights.assign(fine.size(), 1);
    groups.members.resize(fine.size());
    for (int32_t child = 0, parent = 0; child < std::ssize(fine.keys); ++child) {
      groups.members[child] = parent += child == first[parent + 1] ? 1 : 0;
    }
    return;
  }
  groups.members.resize(8 * fine.size());
  groups.weights.resize(8 * fine.size());
  const float softening = 0.1F * fine.voxel_m * fine.voxel_m;
  int32_t size = 0;
  for (int32_t parent = 0; parent < missing; ++parent) {
    for (int32_t child = first[parent]; child < first[parent + 1]; ++child) {
      const int32_t start = groups.first[child] = size;
      for (const int corner : kCorners) {
        const int32_t near = blocks_[level + 1][parent][kAround[fine.keys[child] & 7][corner].slot];
        groups.members[size] = near;
        size += near != missing ? 1 : 0;
      }
      float total = 0;
      for (int32_t i = start; i < size; ++i) {
        const Eigen::Vector3f offset =
            coarse.shapes[groups.members[i]].mean - fine.shapes[child].mean;
        total += groups.weights[i] = 1 / (offset.squaredNorm() + softening);
      }
      for (int32_t i = start; i < size; ++i) groups.weights[i] *= 1 / total;
    }
  }
  groups.first.back() = size;
  groups.members.resize(size);
  groups.weights.resize(size);
}

}  // namespace cairn
