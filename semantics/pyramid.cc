#include "semantics/pyramid.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "geometry/voxel_key.h"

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

// For a child in each octant: those eight parents, and the octants of each that touch the child.
struct Reach {
  std::array<uint8_t, 8> slots;
  uint64_t octants;  // A byte for each.
};

constexpr auto kReach = [] {
  std::array<Reach, 8> table{};
  for (int octant = 0; octant < 8; ++octant) {
    for (int corner = 0; corner < 8; ++corner) {
      const uint8_t slot = table[octant].slots[corner] = kAround[octant][kCorners[corner]].slot;
      for (const Place& place : kAround[octant]) {
        if (place.slot == slot) table[octant].octants |= uint64_t{1} << (8 * corner + place.octant);
      }
    }
  }
  return table;
}();

}  // namespace

void Pyramid::Assign(const VoxelCloud& cloud) {
  Level& base = levels_[0];
  base.voxel_m = VoxelCloud::kVoxelM;
  base.keys = cloud.keys;
  base.shapes = cloud.shapes;
  base.intensities = cloud.intensities;
  for (int level = 1; level < kLevels; ++level) Sample(level);
  SearchTop();
  for (int level = kLevels - 2; level >= 1; --level) FindNeighbours(level);
  for (int level = 0; level < kLevels - 1; ++level) ListCoarser(level);
}

void Pyramid::Sample(int level) {
  const Level& fine = levels_[level - 1];
  Level& coarse = levels_[level];
  const auto missing = static_cast<int32_t>(fine.size());
  std::vector<int32_t>& first = coarse.children.first;
  FindRuns(fine.keys, 3, first);
  const size_t size = first.size() - 1;

  coarse.voxel_m = 2 * fine.voxel_m;
  coarse.keys.resize(size);
  coarse.shapes.resize(size);
  coarse.intensities.resize(size);
  Octants empty;
  empty.fill(missing);
  octants_[level].assign(size + 1, empty);
  filled_[level].assign(size + 1, 0);
  for (size_t i = 0; i < size; ++i) {
    Moments moments(fine.shapes[first[i]].mean);
    uint8_t filled = 0;
    float intensity = 0;
    for (int32_t child = first[i]; child < first[i + 1]; ++child) {
      moments.Merge(fine.shapes[child]);
      intensity += fine.intensities[child] * fine.shapes[child].count;
      octants_[level][i][fine.keys[child] & 7] = child;
      filled |= 1 << (fine.keys[child] & 7);
    }
    coarse.keys[i] = fine.keys[first[i]] >> 3;
    filled_[level][i] = filled;
    moments.WriteTo(coarse.shapes[i]);
    coarse.intensities[i] = intensity / coarse.shapes[i].count;
  }
}

// The top level is small, so it is searched.
void Pyramid::SearchTop() {
  const std::vector<uint64_t>& top = levels_.back().keys;
  Groups& groups = levels_.back().neighbours;
  groups.first.assign(1, 0);
  groups.members.clear();
  blocks_.back().resize(top.size());
  tsl::robin_map<VoxelKey, int32_t, VoxelKeyHash> sample_at(8 * top.size());
  for (size_t i = 0; i < top.size(); ++i)
    sample_at[PackVoxel(MortonIndex(top[i]))] = static_cast<int32_t>(i);
  for (size_t i = 0; i < top.size(); ++i) {
    const Eigen::Vector3i centre = MortonIndex(top[i]);
    for (int slot = 0; slot < 27; ++slot) {
      const auto found = sample_at.find(
          PackVoxel(centre + Eigen::Vector3i(slot % 3 - 1, slot / 3 % 3 - 1, slot / 9 - 1)));
      const bool is_there = found != sample_at.end();
      blocks_.back()[i][slot] = is_there ? found->second : static_cast<int32_t>(top.size());
      if (is_there) groups.members.push_back(blocks_.back()[i][slot]);
    }
    groups.first.push_back(static_cast<int32_t>(groups.members.size()));
  }
}

// Each level below reads its neighbours off the blocks of the one above.
void Pyramid::FindNeighbours(int level) {
  const std::vector<uint64_t>& keys = levels_[level].keys;
  const int32_t* first = levels_[level + 1].children.first.data();
  const Octants* octants = octants_[level + 1].data();
  const uint8_t* filled = filled_[level + 1].data();
  Groups& groups = levels_[level].neighbours;
  groups.first.resize(keys.size() + 1);
  blocks_[level].resize(level > 1 ? keys.size() : 0);  // Nothing below level 1 looks at its blocks.
  int32_t size = 0;
  for (int32_t child = 0, parent = 0; child < std::ssize(keys); ++child) {
    parent += child == first[parent + 1] ? 1 : 0;
    const Block& parents = blocks_[level + 1][parent];
    const Reach& reach = kReach[keys[child] & 7];
    if (std::ssize(groups.members) < size + 27) groups.members.resize(size + 2048);
    int32_t* members = groups.members.data();
    std::array<int32_t, 8> near{};
    uint64_t present = 0;
    for (int corner = 0; corner < 8; ++corner) {
      near[corner] = parents[reach.slots[corner]];
      present |= uint64_t{filled[near[corner]]} << 8 * corner;
    }
    groups.first[child] = size;
    for (present &= reach.octants; present != 0; present &= present - 1) {
      const int bit = std::countr_zero(present);
      members[size++] = octants[near[bit >> 3]][bit & 7];
    }
    for (int slot = 0; slot < 27 && level > 1; ++slot) {
      const Place& place = kAround[keys[child] & 7][slot];
      blocks_[level][child][slot] = octants[parents[place.slot]][place.octant];
    }
  }
  groups.first.back() = size;
  groups.members.resize(size);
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
      for (const uint8_t slot : kReach[fine.keys[child] & 7].slots) {
        const int32_t near = blocks_[level + 1][parent][slot];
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
