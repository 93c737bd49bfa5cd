#include "loop/same_place.h"

#include <Eigen/Eigenvalues>
#include <array>
#include <cmath>

#include "geometry/lie.h"

namespace cairn {
namespace {

// Cells that are nearer than this to each other share their fortune. In a small place that is seen
// in detail, it is half as far.
constexpr float kPatchM = 2;

// What a patch counts, in nats. The weights were chosen on true and false pairs of real places, as
// docs/benchmarks.md tells.
constexpr double kChanceOverlap = 0.38;  // A patch's overlap counts for what it exceeds this by.
constexpr double kUnmapped = -0.08;      // The map may never have looked there.
constexpr double kSeenThrough = -1;      // By the node's rays.
constexpr double kSeesThrough = -0.5;    // A patch of the node's, by the scan's rays.
constexpr double kChanceContrast = 0.04;
constexpr double kPointContrast = 0.6;  // Against the cells'.
// A repeat comes much nearer than chance does, so these judge the same things more strictly.
constexpr double kRepeatOverlap = 0.57;
constexpr double kCloser = 1.5;  // For each unit of overlap beyond that.
constexpr double kDetailSeenThrough = -8;
constexpr double kSeesThroughDetail = -1;
constexpr double kMovableShare = 0.4;  // Parked cars come and go.

// They are no multiples of each other, so no row of posts fits at all of them.
constexpr std::array<float, 4> kSlidesM = {-1.7F, -0.8F, 0.8F, 1.7F};

// From 0 to 1: how well a point lies on the nearest cell of its class, if there is one.
std::optional<float> Overlap(const NdtGrid& grid, NdtGrid::Cursor& cursor,
                             const Eigen::Vector3f& point, Label label) {
  const NdtGrid::Index index = grid.Nearest(point, label, cursor);
  if (index == NdtGrid::kNone) return std::nullopt;
  const Distribution& shape = grid[index].shape;
  const Symmetric3f blur =
      Ball(grid.cell_m() * grid.cell_m() * (0.08F * 0.08F + 0.1F / shape.count));
  const Eigen::Vector3f offset = point - shape.mean;
  return std::exp(-offset.dot(Unpack(shape.Covariance() + blur).inverse() * offset) / 4);
}

// In the scan's frame.
Eigen::Vector3f LeastConstrainedWay(const Registration& match) {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(InverseOf(match.covariance - SubmapError()).topLeftCorner<3, 3>());
  return solver.eigenvectors().col(0).cast<float>();
}

// How much more often a point in the node's frame meets the map's points than when it is slid.
double PointContrast(const Submap& submap, const Eigen::Vector3f& point,
                     const Eigen::Vector3f& way) {
  const auto slid = std::ranges::count_if(
      kSlidesM, [&](float slide_m) { return submap.IsOccupied(point + slide_m * way); });
  return (submap.IsOccupied(point) ? 1 : 0) - static_cast<double>(slid) / kSlidesM.size();
}

bool IsGround(const Cell& cell, const Submap& submap) {
  return cell.is_ground || submap.classes.Is(cell.label, Role::kGround);
}

}  // namespace

std::vector<Evidence::Witness> Evidence::WitnessesOf(const Keyframe& keyframe, const Submap& submap,
                                                     const Registration& match) {
  const Eigen::Isometry3f to_node = match.target_from_source.cast<float>();
  const Eigen::Isometry3f to_grid = submap.GridFrom(match.target_from_source);
  const Eigen::Vector3f way = LeastConstrainedWay(match);
  const Eigen::Vector3f way_in_grid = to_grid.linear() * way;
  const NdtGrid& grid = submap.grids.grids[0];
  NdtGrid::Cursor cursor(grid);
  std::vector<Witness> witnesses;
  Terms all = Terms::Zero();
  for (const Cell& cell : keyframe.cells[0]) {
    if (IsGround(cell, submap)) continue;
    const Eigen::Vector3f point = to_grid * cell.shape.mean;
    const std::optional<float> own_class = Overlap(grid, cursor, point, cell.label);
    const double overlap = own_class.value_or(0);
    double slid = 0;
    for (const float slide_m : kSlidesM)
      slid += Overlap(grid, cursor, point + slide_m * way_in_grid, cell.label).value_or(0);
    const bool is_mapped = own_class || grid.Nearest(point, kAnyClass, cursor) != NdtGrid::kNone;
    const double contrast = overlap - slid / kSlidesM.size();
    Terms terms = is_mapped ? Terms(overlap - kChanceOverlap, contrast - kChanceContrast,
                                    kCloser * (overlap - kRepeatOverlap))
                            : Terms(kUnmapped, contrast, 0);
    if (overlap < kChanceOverlap / 2 && submap.rays.SeesThrough(to_node * cell.shape.mean)) {
      terms[kAgreement] = kSeenThrough - kChanceOverlap;
      terms[kCloseness] += kDetailSeenThrough;
    }
    // Another car in the same bay is no sign of a repeat.
    if (submap.classes.Is(cell.label, Role::kMovable)) terms[kCloseness] = 0;
    all += witnesses.emplace_back(&cell, terms).terms;
  }
  // The points take long to load, and matter only if distinctness is what the match lacks.
  if (all[kAgreement] <= 0 || all[kAgreement] <= DistinctnessOf(all)) return witnesses;
  const Eigen::Vector3f way_in_node = to_node.linear() * way;
  for (auto& [cell, terms] : witnesses)
    terms[kContrast] +=
        kPointContrast * PointContrast(submap, to_node * cell->shape.mean, way_in_node);
  return witnesses;
}

void Evidence::Count(Side side, VoxelKey key, const Patch& more) {
  Patch& patch = patches_[side][key];
  patch.cells += more.cells;
  const Terms change = (more.mean - patch.mean) * (more.cells / patch.cells);
  patch.mean += change;
  sum_ += (side == kMovable ? kMovableShare : 1) * change;
}

double Evidence::Add(const Keyframe& keyframe, const Pose& odom_from_scan, const Submap& submap,
                     const Registration& match) {
  if (patch_m_ == 0) patch_m_ = keyframe.cells.detail.empty() ? kPatchM : kPatchM / 2;
  const Eigen::Isometry3f to_odom = odom_from_scan.cast<float>();
  Evidence alone;
  const auto count = [&](Side side, const Eigen::Vector3f& in_scan, const Terms& terms) {
    alone.Count(side, PackVoxel(VoxelOf(to_odom * in_scan, 1 / patch_m_)), {1, terms});
  };
  for (const auto& [cell, terms] : WitnessesOf(keyframe, submap, match))
    count(submap.classes.Is(cell->label, Role::kMovable) ? kMovable : kScan, cell->shape.mean,
          terms);
  const Eigen::Isometry3f from_node = match.target_from_source.cast<float>().inverse();
  for (const Cell& cell : submap.scan.cells[0]) {
    if (IsGround(cell, submap) || submap.classes.Is(cell.label, Role::kMovable)) continue;
    const Eigen::Vector3f point = from_node * cell.shape.mean;
    const double is_passed = keyframe.rays.SeesThrough(point) ? 1 : 0;
    count(kMap, point, is_passed * Terms(kSeesThrough, 0, kSeesThroughDetail));
  }
  for (const Side side : {kScan, kMovable, kMap}) {
    for (const auto& [key, patch] : alone.patches_[side]) Count(side, key, patch);
  }
  return alone.LogRatio();
}

}  // namespace cairn
