#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cairn/pose.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// A finest cell that has left the local map.
struct UnloadedCell {
  Cell cell;
  float occupancy = 0;      // Log-odds.
  uint32_t first_scan = 0;  // The scan that first saw it, which tells its node.
};

struct UnloadedCells {
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();  // Of their means, in the odom frame.
  std::vector<UnloadedCell> cells;
};

// The scrolling NDT occupancy map around the sensor, in the odom frame.
class LocalMap {
 public:
  LocalMap(float cell_m, float range_m) : levels_(cell_m), range_m_(range_m), gains_(cell_m) {}

  const GridLevels& levels() const { return levels_; }

  // Pools deskewed points into their cells, and lowers the occupancy of the cells that their rays
  // pass through. A cell that is found free is cleared.
  void Insert(std::span<const ScanPoint> points, const Pose& odom_from_scan, uint32_t scan,
              double travel_m, bool is_detailed = false);

  // Gives each point without a class that of the cell that fits it best, if its voxel has any.
  void Classify(const Pose& odom_from_scan, std::span<ScanPoint> points) const;

  // The finest cells that the last scan hit, with all that is known of them, in its frame.
  void ViewOfLastScan(std::vector<Cell>& view) const;

  // Unloads the cells that are out of range of the last scan, or have long not been seen.
  UnloadedCells Scroll() { return Unload(range_m_); }
  UnloadedCells UnloadAll() { return Unload(-1); }
  // What UnloadAll would give.
  UnloadedCells Snapshot() const;

  LocalMap Emptied() const { return {levels_.grids[0].cell_m(), range_m_}; }

 private:
  static constexpr int kDetail = kGridLevels;  // As a level.

  struct State {
    float occupancy = 0;
    uint32_t first_scan = 0;
    uint32_t last_scan = 0;
    float last_travel_m = 0;
    float lead = 0;  // By how many points its label leads the others.
  };

  NdtGrid& GridAt(int level) { return level == kDetail ? levels_.detail : levels_.grids[level]; }
  // Records that the current scan hit a cell. Returns whether this is its first hit.
  bool Hit(int level, NdtGrid::Index index);
  // Pools one of the scan's cells into the finest grid. Returns the label that it has there.
  Label Fuse(const NdtGrid::Entry& gain);
  void AddCoarsely(int level);
  void AddDetail(std::span<const ScanPoint> points);
  void CastRay(int level, const Eigen::Vector3f& end, NdtGrid::Cursor& cursor);
  UnloadedCells Unload(float range_m);

  GridLevels levels_;
  float range_m_;
  std::array<std::vector<State>, kDetail + 1> states_;  // Beside each grid's cells.

  // Of the last scan.
  Eigen::Isometry3f grid_from_scan_ = Eigen::Isometry3f::Identity();
  uint32_t scan_ = 0;
  float travel_m_ = 0;
  std::vector<NdtGrid::Index> hits_;
  NdtGrid gains_;  // Its own cells, on the finest grid.
};

}  // namespace cairn
