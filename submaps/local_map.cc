#include "submaps/local_map.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cairn {
namespace {

// Log-odds of occupancy. The cap lets a car that was parked for long still fade in a few scans.
constexpr float kHit = 0.85F;
constexpr float kMiss = 0.7F;
constexpr float kMostOccupancy = 3.5F;

constexpr float kMostPoints = 500;  // Older points fade, so that a cell can follow a change.
// Cells unseen for this much travel are unloaded even in range. A return to them is then a loop
// for the graph, and not a jump in the odometry.
constexpr float kMemoryM = 50;
constexpr size_t kMostRays = 1500;
constexpr float kRayRangeM = 30;  // Farther out, small errors of the pose would clear thin things.

void Pool(Distribution& cell, const Distribution& gain) {
  if (cell.count > kMostPoints) {
    cell.scatter *= kMostPoints / cell.count;
    cell.count = kMostPoints;
  }
  cell.Merge(gain);
}

}  // namespace

bool LocalMap::Hit(int level, NdtGrid::Index index) {
  std::vector<State>& states = states_[level];
  if (index == std::ssize(states)) {
    states.push_back({0, scan_, scan_, 0});
  } else if (states[index].last_scan == scan_) {
    return false;
  }
  State& state = states[index];
  state.occupancy = std::min(state.occupancy + kHit, kMostOccupancy);
  state.last_scan = scan_;
  state.last_travel_m = travel_m_;
  return true;
}

void LocalMap::Insert(std::span<const ThinPoint> points, const Pose& odom_from_scan, uint32_t scan,
                      double travel_m) {
  grid_from_scan_ = (Eigen::Translation3d(-levels_.origin) * odom_from_scan).cast<float>();
  scan_ = scan;
  travel_m_ = static_cast<float>(travel_m);
  hits_.clear();
  gains_.clear();
  NdtGrid& finest = levels_.grids[0];
  hit_of_.resize(finest.size() + points.size());
  for (const ThinPoint& point : points) {
    const Eigen::Vector3f position = grid_from_scan_ * point.position;
    const NdtGrid::Index index = finest.FindOrAdd(position, point.label);
    if (Hit(0, index)) {
      hit_of_[index] = static_cast<int32_t>(hits_.size());
      hits_.push_back(index);
      gains_.emplace_back();
    }
    gains_[hit_of_[index]].Add(position);
  }
  // The grids nest, so the coarser ones take whole cells.
  for (size_t i = 0; i < hits_.size(); ++i) {
    Pool(finest.shape(hits_[i]), gains_[i]);
    for (int level = 1; level < kGridLevels; ++level) {
      NdtGrid& grid = levels_.grids[level];
      const NdtGrid::Index index = grid.FindOrAdd(gains_[i].mean, finest[hits_[i]].label);
      Hit(level, index);
      Pool(grid.shape(index), gains_[i]);
    }
  }
  // A ray per cell that was hit; in a large scan, a sample of them that changes each time.
  NdtGrid::Cursor cursor(finest);
  const size_t stride = gains_.size() / kMostRays + 1;
  for (size_t i = scan % stride; i < gains_.size(); i += stride) CastRay(gains_[i].mean, cursor);
}

void LocalMap::CastRay(const Eigen::Vector3f& end, NdtGrid::Cursor& cursor) {
  const NdtGrid& grid = levels_.grids[0];
  const Eigen::Vector3f start = grid_from_scan_.translation();
  const float length_m = (end - start).norm();
  const Eigen::Vector3f direction = (end - start) / length_m;
  const auto steps = static_cast<int>(std::min(length_m, kRayRangeM) / grid.cell_m()) - 1;
  for (int step = 1; step <= steps; ++step) {
    const Eigen::Vector3f point = start + direction * (static_cast<float>(step) * grid.cell_m());
    for (NdtGrid::Index index = cursor.First(VoxelOf(point, 1 / grid.cell_m()));
         index != NdtGrid::kNone; index = grid[index].next) {
      if (states_[0][index].last_scan != scan_) PassThrough(index, direction, length_m);
    }
  }
}

// NDT-OM's update: a ray counts against a cell as far as it passes through the cell's
// distribution and ends outside it. So a ray that grazes the ground leaves the ground alone.
void LocalMap::PassThrough(NdtGrid::Index index, const Eigen::Vector3f& direction, float length_m) {
  Distribution& shape = levels_.grids[0].shape(index);
  if (shape.count == 0) return;
  constexpr float kBlur = 0.05F * 0.05F;  // The pose's and the ranges' errors.
  const Eigen::Matrix3f information =
      Unpack(shape.Covariance() + Symmetric3f(kBlur, 0, 0, kBlur, 0, kBlur)).inverse();
  const Eigen::Vector3f offset = shape.mean - grid_from_scan_.translation();
  const Eigen::Vector3f pull = information * direction;
  const float stiffness = pull.dot(direction);
  const float nearest_m = pull.dot(offset) / stiffness;  // Where the density on the ray peaks.
  const Eigen::Vector3f miss = offset - nearest_m * direction;
  const float miss2 = miss.dot(information * miss);
  const float end2 = (length_m - nearest_m) * (length_m - nearest_m) * stiffness;
  if (miss2 > 9 || nearest_m > length_m || end2 < 25) return;
  float& occupancy = states_[0][index].occupancy;
  occupancy -= kMiss * std::exp(-miss2 / 4);
  if (occupancy < 0) {
    shape = {};
    occupancy = 0;
  }
}

void LocalMap::ViewOfLastScan(std::vector<Cell>& view) const {
  const Eigen::Isometry3f scan_from_grid = grid_from_scan_.inverse();
  view.clear();
  for (const NdtGrid::Index index : hits_) {
    const NdtGrid::Entry& entry = levels_.grids[0][index];
    view.push_back({entry.shape.Transformed(scan_from_grid), entry.label});
  }
}

UnloadedCells LocalMap::Unload(float range_m) {
  UnloadedCells unloaded{Pose(Eigen::Translation3d(levels_.origin)), {}};
  const Eigen::Vector3f sensor = grid_from_scan_.translation();
  // The origin follows the sensor in whole cells of the coarsest grid, so no cell is cut anew.
  const float stride_m = levels_.grids.back().cell_m();
  const Eigen::Vector3f shift = (sensor / stride_m).array().round() * stride_m;
  std::vector<std::pair<NdtGrid::Entry, State>> kept;
  for (int level = 0; level < kGridLevels; ++level) {
    NdtGrid& grid = levels_.grids[level];
    kept.clear();
    for (NdtGrid::Index index = 0; index < grid.size(); ++index) {
      const NdtGrid::Entry& entry = grid[index];
      const State& state = states_[level][index];
      if (entry.shape.count == 0) continue;
      if ((entry.shape.mean - sensor).norm() <= range_m &&
          travel_m_ - state.last_travel_m <= kMemoryM) {
        kept.emplace_back(entry, state);
      } else if (level == 0) {
        unloaded.cells.push_back({{entry.shape, entry.label}, state.occupancy, state.first_scan});
      }
    }
    grid.Clear();
    states_[level].clear();
    for (auto& [entry, state] : kept) {
      entry.shape.mean -= shift;
      grid.Merge(entry.shape, entry.label);
      states_[level].resize(grid.size(), state);  // Rounding can put two cells into one.
    }
  }
  levels_.origin += shift.cast<double>();
  grid_from_scan_.translation() -= shift;
  hits_.clear();
  return unloaded;
}

}  // namespace cairn
