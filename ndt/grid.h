#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "geometry/voxel_key.h"
#include "ndt/cell.h"

namespace cairn {

// The inverse covariance of a cell, as far as the poses and ranges can tell.
inline Eigen::Matrix3f InformationOf(const Distribution& shape, float blur_m = 0.05F) {
  return Unpack(shape.Covariance() + Ball(blur_m * blur_m)).inverse();
}

// The grids of normal distributions of all classes, at one cell size. A voxel chains its cells,
// one per class, so that one look-up serves every class.
class NdtGrid {
 public:
  using Index = int32_t;
  static constexpr Index kNone = -1;
  using Cube = std::array<Index, 8>;  // For 2x2x2 voxels or blocks, with x changing fastest.

  struct Entry {
    Distribution shape;  // Without points if the cell has been cleared.
    Index next = kNone;
    Label label = kAnyClass;
    std::array<int8_t, 3> view = {};  // The direction from which it was seen, where that is kept.

    void SetView(const Eigen::Vector3f& to_sensor);
    // Whether it is a surface that was seen from its other side. What the sensor sees there is then
    // the far face of a slab or a partition.
    bool FacesAwayFrom(const Eigen::Vector3f& sensor) const;
  };

  // Finds voxels. It remembers the last block, which is where the next voxel mostly lies too.
  // Adding to the grid invalidates it.
  class Cursor {
   public:
    explicit Cursor(const NdtGrid& grid) : grid_(grid) {}

    // The start of the voxel's chain.
    Index First(const Eigen::Vector3i& voxel) {
      return grid_.blocks_[BlocksFrom(voxel)[0]][SlotInBlock(voxel)];
    }
    // The same for the cube of eight voxels from this one on.
    Cube FirstOfCube(const Eigen::Vector3i& low);

   private:
    const Cube& BlocksFrom(const Eigen::Vector3i& voxel) {
      static constexpr Cube kEmpty = {};
      if (const VoxelKey key = BlockKey(voxel); key != key_) {
        const auto found = grid_.blocks_from_.find(key_ = key);
        blocks_ = found == grid_.blocks_from_.end() ? &kEmpty : &found->second;
      }
      return *blocks_;
    }

    const NdtGrid& grid_;
    VoxelKey key_ = kNoKey;
    const Cube* blocks_ = nullptr;
  };

  explicit NdtGrid(float cell_m);

  float cell_m() const { return cell_m_; }
  Index size() const { return static_cast<Index>(entries_.size()); }
  const Entry& operator[](Index index) const { return entries_[index]; }
  Entry& operator[](Index index) { return entries_[index]; }

  // In the voxel around `point`: the cell of this class, or else one that `accept` takes, or else
  // a new one, which has the next index and no points.
  template <class Accept>
  Index FindOrAdd(const Eigen::Vector3f& point, Label label, const Accept& accept) {
    const Eigen::Vector3i voxel = VoxelOf(point, 1 / cell_m_);
    if (BlockKey(voxel) != last_key_) OpenBlock(voxel);
    Index& first = blocks_[last_block_][SlotInBlock(voxel)];
    for (Index index = first; index != kNone; index = entries_[index].next) {
      if (entries_[index].label == label) return index;
    }
    for (Index index = first; index != kNone; index = entries_[index].next) {
      if (accept(entries_[index])) return index;
    }
    entries_.push_back({{}, first, label});
    return first = size() - 1;
  }

  Index FindOrAdd(const Eigen::Vector3f& point, Label label) {
    return FindOrAdd(point, label, [](const Entry& /*other*/) { return false; });
  }

  void Add(const Eigen::Vector3f& point, Label label) {
    entries_[FindOrAdd(point, label)].shape.Add(point);
  }

  void Merge(const Distribution& shape, Label label) {
    entries_[FindOrAdd(shape.mean, label)].shape.Merge(shape);
  }

  // The cell whose mean is nearest, among those of this class in the eight voxels that meet at the
  // nearest corner. kAnyClass, on either side, matches every class.
  Index Nearest(const Eigen::Vector3f& point, Label label, Cursor& cursor) const;

  // What Nearest has found for a point, and how far that may move with the same result.
  struct Match {
    Eigen::Vector3f point = Eigen::Vector3f::Zero();
    float margin_m = 0;
    Index index = kNone;
  };
  // Brings the matches up to date for these points and their cells' classes. It is faster than
  // Nearest, most of all if the points have hardly moved. The grid must not have changed.
  void MatchAll(std::span<const Eigen::Vector3f> points, std::span<const Cell> cells,
                std::span<Match> matches) const;

  void Clear();

 private:
  using Block = std::array<Index, kBlockVoxels>;
  static constexpr VoxelKey kNoKey = ~VoxelKey{0};

  void OpenBlock(const Eigen::Vector3i& voxel);
  Eigen::Vector3i CubeAround(const Eigen::Vector3f& point) const {
    return VoxelOf(point.array() - cell_m_ / 2, 1 / cell_m_);
  }
  class Queries;

  float cell_m_;
  std::vector<Entry> entries_;
  std::vector<Block> blocks_;  // The first is empty, and stands for all that don't exist.
  // A block and those above it, so that one look-up serves a cube of voxels wherever it lies.
  tsl::robin_map<VoxelKey, Cube, VoxelKeyHash> blocks_from_;
  VoxelKey last_key_ = kNoKey;
  Index last_block_ = 0;
};

inline constexpr int kGridLevels = 3;

// What SE-NDT registers against: grids from fine to coarse, each with twice the cell size.
struct GridLevels {
  explicit GridLevels(float finest_cell_m)
      : grids{NdtGrid(finest_cell_m), NdtGrid(2 * finest_cell_m), NdtGrid(4 * finest_cell_m)},
        detail(finest_cell_m / 2) {}

  void Merge(const Cell& cell) {
    for (NdtGrid& grid : grids) grid.Merge(cell.shape, cell.label);
  }

  std::array<NdtGrid, kGridLevels> grids;
  // Without classes, and only where a scan of a small place has been: there, the finest cells are
  // too few, and most hold a corner.
  NdtGrid detail;
  // Cells hold floats relative to this point, so they are as precise far out as near the start.
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
};

}  // namespace cairn
