#include "ndt/downsampled_scan.h"

#include <algorithm>
#include <cmath>

#include "util/even_sample.h"

namespace cairn {
namespace {

// More cells than these add time, and no accuracy.
constexpr std::array<size_t, kGridLevels> kMostCells = {3000, 1000, 500};
constexpr int kFinestShift = 3 * 2;         // Key bits to drop: cells four voxels wide.
constexpr float kDenseCellPoints = 3;       // With fewer on average, smaller cells show no more.
constexpr size_t kMostDetailPoints = 2000;  // Up to these, each is a cell of its own.
// Parked cars hold a pose well. Moving ones must not outvote what stands still.
constexpr float kMovableWeight = 0.4F;
constexpr double kMixedPhases = 0.1;
constexpr float kMixedShare = 0.2F;

// Pools shapes that come in Morton order into one cell per class and voxel. Those of no class join
// a neighbour, so that doubt doesn't break a surface into scraps.
class CellBuilder {
 public:
  explicit CellBuilder(std::vector<Cell>& cells) : cells_(cells) { cells_.clear(); }

  void Add(uint64_t key, const Cell& part) {
    if (keys_.empty() || key != keys_.back()) voxel_start_ = cells_.size();
    for (size_t i = voxel_start_; i < cells_.size(); ++i) {
      Cell& cell = cells_[i];
      if (!MayBeSameClass(cell.label, part.label)) continue;
      if (cell.label == kAnyClass) cell.label = part.label;
      cell.shape.Merge(part.shape);
      cell.phase += (part.phase - cell.phase) * part.shape.count / cell.shape.count;
      return;
    }
    cells_.push_back(part);
    keys_.push_back(key);
  }

  const std::vector<uint64_t>& keys() const { return keys_; }

 private:
  std::vector<Cell>& cells_;
  std::vector<uint64_t> keys_;
  size_t voxel_start_ = 0;
};

}  // namespace

void DownsampledScan::Assign(const Scan& scan, const VoxelCloud& cloud,
                             const Eigen::Matrix3f& scan_from_cloud) {
  const Sweep sweep = MeasureSweep(scan.point_times_s);
  const float middle_s = (sweep.start_s + sweep.end_s) / 2;
  sweep_s = sweep.end_s - sweep.start_s;
  time_s = scan.time_s + middle_s;
  middle = sweep_s > 0 ? 0 : MiddleByOrder(scan.points).value_or(0);
  prior = scan.prior;
  imu = scan.imu;
  fixes = scan.fixes;
  lidar_from_imu = scan.lidar_from_imu;
  for (ImuSample& sample : imu) sample.time_s -= middle_s;
  float pairs = 0;
  float mixed = 0;  // Of those pairs of points in one voxel, far apart in time.
  const auto phase_of = [&](size_t voxel, const Eigen::Vector3f& position) {
    if (sweep_s == 0) return PhaseAround(position, middle);
    float sum_s = 0;
    float count = 0;
    cloud.ForEachPoint(voxel, [&](size_t i) {
      const float point_s = scan.point_times_s[i];
      if (!(point_s >= sweep.start_s && point_s <= sweep.end_s)) return;
      if (count == 1) {
        pairs += 1;
        mixed += std::abs(point_s - middle_s - sum_s) > kMixedPhases * sweep_s ? 1 : 0;
      }
      sum_s += point_s - middle_s;
      count += 1;
    });
    return sum_s / (count * static_cast<float>(sweep_s));  // NaN if no time can be trusted.
  };

  points.clear();
  raw_points.clear();
  std::vector<uint64_t> keys;
  keys.reserve(cloud.size());
  points.reserve(cloud.size());
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    const Eigen::Vector3f position = scan_from_cloud * cloud.shapes[voxel].mean;
    const ScanPoint point{position, phase_of(voxel, position), cloud.intensities[voxel],
                          cloud.labels[voxel], cloud.votes[voxel]};
    if (point.label == kIgnored || std::isnan(point.phase)) continue;
    points.push_back(point);
    keys.push_back(cloud.keys[voxel]);
  }
  is_interleaved = mixed > kMixedShare * pairs;
  BuildCells(keys);
}

void DownsampledScan::Regroup() {
  thread_local Scan scan;
  thread_local VoxelCloud cloud;
  const std::vector<ScanPoint> moved = is_interleaved ? raw_points : points;
  scan.points.clear();
  for (const ScanPoint& point : moved) scan.points.push_back(point.position);
  cloud.Assign(scan);
  points.resize(cloud.size());
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    float phases = 0;
    cloud.ForEachPoint(voxel, [&](size_t i) { phases += (points[voxel] = moved[i]).phase; });
    points[voxel].position = cloud.shapes[voxel].mean;
    points[voxel].phase = phases / cloud.shapes[voxel].count;
  }
  BuildCells(cloud.keys);
}

void DownsampledScan::BuildCells(std::span<const uint64_t> voxel_keys) {
  const auto pool_points = [&](int shift, std::vector<Cell>& pooled) {
    CellBuilder builder(pooled);
    for (size_t i = 0; i < points.size(); ++i) {
      // Each voxel counts once, so that the densely measured side of a cell doesn't pull its mean.
      const ScanPoint& point = points[i];
      builder.Add(voxel_keys[i] >> shift,
                  {{point.position, 1, Symmetric3f::Zero()}, point.label, false, point.phase});
    }
    return builder.keys();
  };
  std::vector<uint64_t> keys = pool_points(kFinestShift, cells[0]);
  for (int level = 1; level < kGridLevels; ++level) {
    CellBuilder coarser(cells[level]);
    for (size_t i = 0; i < keys.size(); ++i) coarser.Add(keys[i] >> 3, cells[level - 1][i]);
    keys = coarser.keys();
  }
  const auto count = static_cast<float>(std::max<size_t>(cells[0].size(), 1));
  cells.points_per_cell = static_cast<float>(points.size()) / count;
  cells.mean_range_m = 0;
  for (const Cell& cell : cells[0]) cells.mean_range_m += cell.shape.mean.norm() / count;
  cells.detail.clear();
  if (4 * cells[0].size() < kMostCells[0] && cells.points_per_cell > kDenseCellPoints) {
    pool_points(points.size() < kMostDetailPoints ? 0 : kFinestShift / 2, cells.detail);
  }
  // In Morton order, every so many-th cell is an even sample of space.
  for (int level = 0; level < kGridLevels; ++level) {
    if (cells[level].size() > kMostCells[level])
      cells[level] = EvenSample(cells[level], kMostCells[level]);
  }
  std::vector<Distribution> coarsest;
  for (const Cell& cell : cells.back()) coarsest.push_back(cell.shape);
  cells.ground = GroundPlane(coarsest);
  cells.ForEachCell([&](Cell& cell) {
    cell.is_ground = cells.ground.Holds(cell.shape);
    cell.weight = is_movable[cell.label] ? kMovableWeight : 1;
  });
}

void DownsampledScan::KeepRawPoints(const Scan& scan, const VoxelCloud& cloud) {
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    if (cloud.labels[voxel] == kIgnored) continue;
    cloud.ForEachPoint(voxel, [&](size_t i) {
      const auto phase = static_cast<float>(
          sweep_s == 0 ? PhaseAround(scan.points[i], middle)
                       : (scan.time_s - time_s + scan.point_times_s[i]) / sweep_s);
      if (!(std::abs(phase) < 0.501F)) return;
      const bool has_intensity = !scan.intensities.empty() && std::isfinite(scan.intensities[i]);
      const float intensity = has_intensity ? std::max(scan.intensities[i], 0.F) : 0;
      raw_points.push_back(
          {scan.points[i], phase, intensity, cloud.labels[voxel], cloud.votes[voxel]});
    });
  }
}

void DownsampledScan::StartOpposite() {
  middle = WrapPhase(middle + 0.5F);
  for (ScanPoint& point : points) point.phase = PhaseAround(point.position, middle);
  for (ScanPoint& point : raw_points) point.phase = PhaseAround(point.position, middle);
  cells.ForEachCell([&](Cell& cell) { cell.phase = PhaseAround(cell.shape.mean, middle); });
}

DownsampledScan DownsampledScan::Of(std::span<const ScanPoint> points) {
  Scan scan;
  for (const ScanPoint& point : points) scan.points.push_back(point.position);
  VoxelCloud cloud;
  cloud.Assign(scan);
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    cloud.ForEachPoint(voxel, [&](size_t i) { cloud.labels[voxel] = points[i].label; });
  }
  DownsampledScan downsampled;
  downsampled.Assign(scan, cloud);
  return downsampled;
}

GridLevels GridsOf(std::span<const ScanPoint> points, float finest_cell_m) {
  GridLevels levels(finest_cell_m);
  NdtGrid& finest = levels.grids[0];
  for (const ScanPoint& point : points) {
    finest.Add(point.position, point.label);
  }
  for (NdtGrid::Index i = 0; i < finest.size(); ++i) {
    for (int level = 1; level < kGridLevels; ++level) {
      levels.grids[level].Merge(finest[i].shape, finest[i].label);
    }
  }
  return levels;
}

}  // namespace cairn
