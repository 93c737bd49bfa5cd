#include "submaps/local_map.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ndt/rays.h"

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
constexpr float kSameSurface2 = 6;  // A squared Mahalanobis distance.
constexpr int kMostRays = 1500;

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
    states.push_back({0, scan_, scan_, 0, 0});
  } else if (states[index].last_scan == scan_) {
    return false;
  }
  State& state = states[index];
  state.occupancy = std::min(state.occupancy + kHit, kMostOccupancy);
  state.last_scan = scan_;
  state.last_travel_m = travel_m_;
  return true;
}

void LocalMap::Insert(std::span<const ScanPoint> points, const Pose& odom_from_scan, uint32_t scan,
                      double travel_m, bool is_detailed) {
  grid_from_scan_ = (Eigen::Translation3d(-levels_.origin) * odom_from_scan).cast<float>();
  scan_ = scan;
  travel_m_ = static_cast<float>(travel_m);
  hits_.clear();
  gains_.Clear();
  for (const ScanPoint& point : points) gains_.Add(grid_from_scan_ * point.position, point.label);
  for (NdtGrid::Index i = 0; i < gains_.size(); ++i) gains_[i].label = Fuse(gains_[i]);
  tbb::parallel_for(0, is_detailed ? kDetail + 1 : kDetail, [&](int level) {
    if (level == kDetail) {
      AddDetail(points);
    } else if (level > 0) {
      AddCoarsely(level);
    }
    // A ray per cell that was hit; in a large scan, a sample of them that changes each time. A
    // coarser cell lies in the way of four times as many.
    NdtGrid::Cursor cursor(GridAt(level));
    const int stride = (gains_.size() << 2 * (level % kDetail)) / kMostRays + 1;
    for (auto i = static_cast<int>(scan % stride); i < gains_.size(); i += stride) {
      CastRay(level, gains_[i].shape.mean, cursor);
    }
  });
}

// The grids nest, so each takes whole cells.
[[gnu::flatten]] void LocalMap::AddCoarsely(int level) {
  NdtGrid& grid = GridAt(level);
  for (NdtGrid::Index i = 0; i < gains_.size(); ++i) {
    const NdtGrid::Index index = grid.FindOrAdd(gains_[i].shape.mean, gains_[i].label);
    Hit(level, index);
    Pool(grid[index].shape, gains_[i].shape);
  }
}

void LocalMap::AddDetail(std::span<const ScanPoint> points) {
  for (const ScanPoint& point : points) {
    const Eigen::Vector3f position = grid_from_scan_ * point.position;
    const NdtGrid::Index index = levels_.detail.FindOrAdd(position, kAnyClass);
    NdtGrid::Entry& cell = levels_.detail[index];
    if (Hit(kDetail, index) && cell.FacesAwayFrom(grid_from_scan_.translation())) cell.shape = {};
    if (cell.shape.count == 0) cell.SetView(grid_from_scan_.translation() - position);
    Pool(cell.shape, {position, 1, Symmetric3f::Zero()});
  }
}

// Points on a surface that is already mapped under another label join its cell and vote there. So
// a label that flickers doesn't split the surface, while a pole and the ground stay apart.
Label LocalMap::Fuse(const NdtGrid::Entry& gain) {
  const auto is_same_surface = [&](const NdtGrid::Entry& cell) {
    if (cell.shape.count == 0 || MayBeSameClass(cell.label, gain.label)) return true;
    const Eigen::Vector3f offset = gain.shape.mean - cell.shape.mean;
    return offset.dot(InformationOf(cell.shape) * offset) < kSameSurface2;
  };
  NdtGrid& grid = levels_.grids[0];
  const NdtGrid::Index index = grid.FindOrAdd(gain.shape.mean, gain.label, is_same_surface);
  if (Hit(0, index)) hits_.push_back(index);
  float& lead = states_[0][index].lead;
  if (grid[index].shape.count == 0) {
    grid[index].label = gain.label;
    lead = 0;
  }
  Pool(grid[index].shape, gain.shape);
  if (gain.label != kAnyClass) {
    Vote(gain.label, gain.shape.count, grid[index].label, lead);
    lead = std::min(lead, kMostPoints);
  }
  return grid[index].label;
}

// A cell that is found free is cleared.
void LocalMap::CastRay(int level, const Eigen::Vector3f& end, NdtGrid::Cursor& cursor) {
  NdtGrid& grid = GridAt(level);
  const Ray ray(grid_from_scan_.translation(), end);
  ray.Cross(grid, cursor, [&](NdtGrid::Index index) {
    State& state = states_[level][index];
    if (state.last_scan == scan_) return;
    state.occupancy -= kMiss * ray.Against(grid[index].shape);
    if (state.occupancy >= 0) return;
    grid[index].shape = {};
    state.occupancy = 0;
  });
}

void LocalMap::Classify(const Pose& odom_from_scan, std::span<ScanPoint> points) const {
  const Eigen::Isometry3f pose =
      (Eigen::Translation3d(-levels_.origin) * odom_from_scan).cast<float>();
  const NdtGrid& grid = levels_.grids[0];
  NdtGrid::Cursor cursor(grid);
  for (ScanPoint& point : points) {
    if (point.label != kAnyClass) continue;
    const Eigen::Vector3f position = pose * point.position;
    const NdtGrid::Index first = cursor.First(VoxelOf(position, 1 / grid.cell_m()));
    float least = INFINITY;
    for (NdtGrid::Index index = first; index != NdtGrid::kNone; index = grid[index].next) {
      const NdtGrid::Entry& cell = grid[index];
      if (cell.shape.count == 0) continue;
      const Eigen::Vector3f offset = position - cell.shape.mean;
      const bool is_alone = grid[first].next == NdtGrid::kNone;
      const float distance2 = is_alone ? 0 : offset.dot(InformationOf(cell.shape) * offset);
      if (distance2 >= least) continue;
      least = distance2;
      point.label = cell.label;
    }
  }
}

void LocalMap::ViewOfLastScan(std::vector<Cell>& view) const {
  const Eigen::Isometry3f scan_from_grid = grid_from_scan_.inverse();
  view.clear();
  view.reserve(hits_.size());
  for (const NdtGrid::Index index : hits_) {
    const NdtGrid::Entry& entry = levels_.grids[0][index];
    view.push_back({entry.shape.Transformed(scan_from_grid), entry.label});
  }
}

UnloadedCells LocalMap::Snapshot() const {
  UnloadedCells all{levels_.origin, {}};
  const NdtGrid& grid = levels_.grids[0];
  all.cells.reserve(grid.size());
  for (NdtGrid::Index index = 0; index < grid.size(); ++index) {
    const State& state = states_[0][index];
    if (grid[index].shape.count == 0) continue;
    all.cells.push_back(
        {{grid[index].shape, grid[index].label}, state.occupancy, state.first_scan});
  }
  return all;
}

UnloadedCells LocalMap::Unload(float range_m) {
  UnloadedCells unloaded{levels_.origin, {}};
  const Eigen::Vector3f sensor = grid_from_scan_.translation();
  // The origin follows the sensor in whole cells of the coarsest grid, so no cell is cut anew.
  const float stride_m = levels_.grids.back().cell_m();
  const Eigen::Vector3f shift = (sensor / stride_m).array().round() * stride_m;
  std::vector<std::pair<NdtGrid::Entry, State>> kept;
  for (int level = 0; level <= kDetail; ++level) {
    NdtGrid& grid = GridAt(level);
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
      NdtGrid::Entry& moved = grid[grid.FindOrAdd(entry.shape.mean, entry.label)];
      moved.shape.Merge(entry.shape);
      moved.view = entry.view;
      states_[level].resize(grid.size(), state);  // Two cells of a class become one.
    }
  }
  levels_.origin += shift.cast<double>();
  grid_from_scan_.translation() -= shift;
  hits_.clear();
  return unloaded;
}

}  // namespace cairn
