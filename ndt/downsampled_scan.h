#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "geometry/ground_plane.h"
#include "ndt/correction.h"
#include "ndt/grid.h"
#include "ndt/voxel_cloud.h"
#include "sensors/scan_shape.h"
#include "sensors/sweep.h"

namespace cairn {

// The centroid of one voxel of a VoxelCloud.
struct ScanPoint {
  Eigen::Vector3f position;
  float phase = 0;  // When in the sweep it was measured, from -0.5 to 0.5.
  float intensity = 0;
  Label label = kAnyClass;
  ClassVote vote = {};
};

// What SE-NDT registers: a scan's cells from fine to coarse.
struct CellLevels : std::array<std::vector<Cell>, kGridLevels> {
  GroundPlane ground;
  float points_per_cell = 0;  // On the finest level.
  float mean_range_m = 0;     // Of those cells.
  std::vector<Cell> detail;   // Smaller than the finest, in a place so small that those are few.

  template <class Visit>
  void ForEachCell(const Visit& visit) {
    for (std::vector<Cell>& level : *this) std::for_each(level.begin(), level.end(), visit);
    std::for_each(detail.begin(), detail.end(), visit);
  }
};

// What a scan has beside its lists.
struct ScanFacts {
  double time_s = 0;   // Of the middle of the sweep.
  double sweep_s = 0;  // Zero without point times; phases then follow the azimuth, clockwise.
  float middle = 0;    // Then: the AzimuthPhase at which the sweep is half done.
  // Whether points of all phases lie among each other, as a Livox's do. The voxels of a sensor that
  // moves then mix surfaces, until the raw points are deskewed and regrouped.
  bool is_interleaved = false;
  bool is_key = true;           // Otherwise it mostly repeats the last that was, and has no labels.
  std::bitset<256> is_movable;  // By label. It is set before Assign.
  std::optional<Pose> prior;
  std::optional<Pose> base_from_lidar;
  std::optional<Pose> lidar_from_imu;
  ScanShape raw_shape;
};

// A labelled scan as registration and the map need it. Voxels labelled kIgnored are left out.
struct DownsampledScan : ScanFacts {
  // Replaces the content, reusing memory. `cloud` must have been made from the scan's points, after
  // turning them by the inverse of `scan_from_cloud`.
  void Assign(const Scan& scan, const VoxelCloud& cloud,
              const Eigen::Matrix3f& scan_from_cloud = Eigen::Matrix3f::Identity());

  // After Assign: keeps every raw point of its voxels too.
  void KeepRawPoints(const Scan& scan, const VoxelCloud& cloud);

  // After points have moved far: sorts them into voxels and cells anew.
  void Regroup();

  // From points that were thinned and corrected before.
  static DownsampledScan Of(std::span<const ScanPoint> points);

  // For a scan without point times: takes its sweep to have started half a turn away.
  void StartOpposite();

  // Gives every point and the mean of every cell the position `move(position, phase)`.
  template <class Move>
  [[gnu::flatten]] void Apply(const Move& move) {
    if (move.IsNone()) return;
    for (ScanPoint& point : points) point.position = move(point.position, point.phase);
    for (ScanPoint& point : raw_points) point.position = move(point.position, point.phase);
    cells.ForEachCell([&](Cell& cell) { cell.shape.mean = move(cell.shape.mean, cell.phase); });
  }

  std::vector<ScanPoint> points;
  std::vector<ScanPoint> raw_points;  // Only if it is interleaved, or for a fine point layer.
  CellLevels cells;                   // An even sample, at most a few thousand per level.
  std::vector<Fix> fixes;
  std::vector<ImuSample> imu;  // With times relative to the middle of the sweep.

 private:
  // With the key of each point's voxel.
  void BuildCells(std::span<const uint64_t> voxel_keys);
};

// Whether a point layer with this spacing is finer than a DownsampledScan's points.
inline bool NeedsRawPoints(double voxel_m) { return voxel_m < 0.999 * VoxelCloud::kVoxelM; }

// Grids of these points alone.
GridLevels GridsOf(std::span<const ScanPoint> points, float finest_cell_m);

}  // namespace cairn
