#include <rapidcheck.h>

#include <limits>
#include <numbers>
#include <set>

#include "cairn/registration.h"
#include "geometry/block_grid.h"
#include "ndt/se_ndt.h"
#include "tests/support.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

Vector3f Anywhere(Random& random, float reach) {
  return {random.Around(reach), random.Around(reach), random.Around(reach)};
}

Vector6d AnyTwist(Random& random, float reach) {
  Vector6d twist;
  for (double& value : twist) value = random.Around(reach);
  return twist;
}

TEST(Lie, LogUndoesExpAndAdjointChangesSides) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    Random random(seed);
    const Vector6d twist = AnyTwist(random, 1.5F);
    const Pose pose = Exp(AnyTwist(random, 3));
    RC_ASSERT(Log(Exp(twist)).isApprox(twist, 1e-9));
    RC_ASSERT((pose * Exp(twist)).isApprox(Exp(Adjoint(pose) * twist) * pose, 1e-9));
  }));
}

TEST(Distribution, RecursiveUpdatesEqualTheBatchResult) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    Random random(seed);
    Eigen::Matrix3Xf points(3, 40);
    std::array<Distribution, 2> halves;
    for (int i = 0; i < points.cols(); ++i) {
      points.col(i) = Vector3f(50, -20, 3) + Anywhere(random, 0.5F);
      halves[i < 2 ? i : random.Below(2)].Add(points.col(i));
    }
    halves[0].Merge(halves[1]);
    const Eigen::Matrix3Xf centred = points.colwise() - points.rowwise().mean();
    RC_ASSERT(halves[0].mean.isApprox(points.rowwise().mean(), 1e-5F));
    RC_ASSERT(Unpack(halves[0].scatter).isApprox(centred * centred.transpose(), 1e-3F));
  }));
}

TEST(VoxelCloud, KeepsEachValidPointOnceAndDropsTheRest) {
  Random random(1);
  Scan scan;
  for (int i = 0; i < 5000; ++i) scan.points.push_back(Anywhere(random, 2));
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float infinity = std::numeric_limits<float>::infinity();
  scan.points.insert(scan.points.end(), {{0, 0, 0}, {nan, 1, 1}, {1, -infinity, 1}, {1e30F, 0, 0}});
  VoxelCloud cloud;
  cloud.Assign(scan);
  std::vector<int> visits(scan.points.size(), 0);
  for (size_t voxel = 0; voxel < cloud.size(); ++voxel) {
    cloud.ForEachPoint(voxel, [&](size_t i) {
      ++visits[i];
      EXPECT_LT((scan.points[i] - cloud.shapes[voxel].mean).cwiseAbs().maxCoeff(), 0.201F);
    });
  }
  EXPECT_THAT(std::span(visits).first(5000), testing::Each(1));
  EXPECT_THAT(std::span(visits).last(4), testing::Each(0));
  scan.intensities = {1};
  EXPECT_THAT([&] { cloud.Assign(scan); }, ThrowsError("1 intensities for 5004 points"));
}

TEST(Correction, FollowsTheExactMotionAndAzimuth) {
  EXPECT_TRUE(rc::check([](uint32_t seed) {
    Random random(seed);
    const Vector3f point = Anywhere(random, 30);
    const Vector6d motion = AnyTwist(random, 0.1F);
    const float phase = random.Around(0.5F);
    RC_ASSERT(
        (Correction(motion)(point, phase) - Exp(phase * motion).cast<float>() * point).norm() <
        0.005F);
    RC_ASSERT(std::abs(AzimuthPhase(point) +
                       std::atan2(point.y(), point.x()) / (2 * std::numbers::pi)) < 1e-3);
  }));
}

TEST(DownsampledScan, PhasesIgnoreTheOriginOfTimeAndStrayStamps) {
  Lidar lidar = SmallLidar();
  lidar.sweep_s = 0.05;
  Scan scan = TownScan(At(0, 0), 1, lidar);
  const DownsampledScan centred = Thin(scan);
  for (float& time_s : scan.point_times_s) time_s -= 0.025F;
  scan.time_s += 0.025;
  scan.point_times_s[100] = 3.6F;
  const DownsampledScan shifted = Thin(scan);
  EXPECT_NEAR(shifted.sweep_s, 0.05, 1e-3);
  EXPECT_NEAR(shifted.time_s, centred.time_s, 1e-6);
  EXPECT_NEAR(shifted.points.back().phase, centred.points.back().phase, 1e-4);
}

TEST(NdtGrid, MatchesWithinAClassAlone) {
  NdtGrid grid(1);
  grid.Add({-0.1F, 0.2F, 0.2F}, 3);
  grid.Add({-0.4F, 0.2F, 0.2F}, 5);
  NdtGrid::Cursor cursor(grid);
  const Vector3f point(0.1F, 0.2F, 0.2F);
  EXPECT_EQ(grid.Nearest(point, 5, cursor), 1);
  EXPECT_EQ(grid.Nearest(point, kAnyClass, cursor), 0);
  EXPECT_EQ(grid.Nearest(point, 4, cursor), NdtGrid::kNone);
}

// Among all cells, those in the eight voxels at the nearest corner.
NdtGrid::Index NearestOfAll(const NdtGrid& grid, const Vector3f& point, Label label) {
  NdtGrid::Index nearest = NdtGrid::kNone;
  float least = INFINITY;
  for (NdtGrid::Index index = 0; index < grid.size(); ++index) {
    const Vector3f& mean = grid[index].shape.mean;
    const Eigen::Array3i step = VoxelOf(mean, 1) - VoxelOf(point.array() - 0.5F, 1);
    if (step.minCoeff() < 0 || step.maxCoeff() > 1 || !MayBeSameClass(grid[index].label, label) ||
        (mean - point).squaredNorm() >= least) {
      continue;
    }
    least = (mean - point).squaredNorm();
    nearest = index;
  }
  return nearest;
}

TEST(NdtGrid, MatchesMovingPointsAsASearchOfAllCellsDoes) {
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed);
    // Around a corner where eight blocks meet, of which a thin grid lacks some.
    const Vector3f corner = 8 * Anywhere(random, 3).array().round();
    const auto any_label = [&] { return random.Chance(0.2F) ? kAnyClass : random.Below(4); };
    NdtGrid grid(1);
    for (int i = 0; i < 1 << seed; ++i) grid.Add(corner + Anywhere(random, 2), any_label());
    std::vector<Vector3f> points;
    std::vector<Cell> cells(100);
    for (Cell& cell : cells) {
      cell.label = any_label();
      points.emplace_back(corner + Anywhere(random, 3));
    }
    std::vector<NdtGrid::Match> matches(cells.size());
    for (const float step_m : {0.F, 0.02F, 0.1F, 0.5F}) {
      for (Vector3f& point : points) point += Anywhere(random, step_m);
      grid.MatchAll(points, cells, matches);
      for (size_t i = 0; i < points.size(); ++i)
        ASSERT_EQ(matches[i].index, NearestOfAll(grid, points[i], cells[i].label)) << seed;
    }
  }
}

TEST(VoxelSet, HoldsWhatASetOfVoxelsHolds) {
  Random random(1);
  VoxelSet voxels;
  std::set<VoxelKey> expected;
  for (int i = 0; i < 20000; ++i) {
    const Eigen::Vector3i voxel = VoxelOf(Anywhere(random, 10), 1);
    ASSERT_EQ(voxels.Contains(voxel), expected.contains(PackVoxel(voxel)));
    ASSERT_EQ(voxels.Insert(voxel), expected.insert(PackVoxel(voxel)).second);
    if (i % 5000 > 0) continue;
    voxels.Clear();
    ASSERT_TRUE(voxels.Insert(voxel));
    expected = {PackVoxel(voxel)};
  }
}

// On every instruction set that this processor has.
TEST(SeNdt, RegistersFromAPoorGuessWithEvidence) {
  const Pose truth = At(2, 0.7, 0, 9);
  const Registration result = RegisterScans(TownScan(At(30, 0) * truth), TownScan(At(30, 0)));
  EXPECT_TRUE(IsNear(result.target_from_source, truth, 0.05, 0.15));
  EXPECT_GT(result.fit, 0.5);
  EXPECT_GT(result.weakest_share, 0.01);
  EXPECT_LT(result.covariance.trace(), 0.01);
  EXPECT_LT(RegisterScans(TownScan(At(30, 0), 2), TownScan(At(30, 0))).fit, 0.8 * result.fit);
}

TEST(SeNdt, ACorridorLeavesItsAxisFree) {
  World world;
  world.fixed.AddBox(At(0, 0, -1).cast<float>(), {400, 4.6F, 3}, {});
  Lidar lidar = Lidar::Named("os128");
  lidar.max_range_m = 15;
  const Scan scan =
      Simulator(world).Sweep(lidar, [](double) { return At(0, 0, 0.3); }, 0, Random(1));
  const Registration result = RegisterScans(scan, scan, At(0, 0.2), Geometric());
  EXPECT_NEAR(result.target_from_source.translation().y(), 0, 0.01);
  EXPECT_LT(result.weakest_share, 0.01);
  EXPECT_GT(result.covariance(0, 0), 20 * result.covariance(1, 1));
}

}  // namespace
}  // namespace cairn
