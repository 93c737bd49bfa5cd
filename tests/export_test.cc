#include "loop/atlas.h"
#include "maps/obstacle_grid.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

TEST(Export, MovingCarsLeaveNoTrailAndAParkedOneStays) {
  World world = Yard(45);
  AddBox(world, At(0, -4, 0.2), {4.4F, 1.8F, 1.3F}, Kind::kCar);
  for (const double speed_mps : {-9, 13}) {
    Mover& car = world.movers.emplace_back(
        Mover{{}, [=](double t) { return At(speed_mps * (t - 4), speed_mps < 0 ? 4 : 7, 0.2); }});
    car.mesh.AddBox(Mesh::Place::Identity(), {4.4F, 1.8F, 1.3F}, {Kind::kMovingCar});
  }
  const Scene scene(
      world, Lidar::Named("hdl32"), [](double t) { return At(7 * t - 35, 0, 1.75); }, 10);
  for (const Semantics semantics : {Semantics::kLabels, Semantics::kOff}) {
    const Scratch scratch;
    Options options;
    options.semantics = semantics;
    MapAll(scene, options, scratch / "map");
    const auto count_in = [&](std::span<const MapPoint> points, double low_y, double high_y) {
      return std::ranges::count_if(points, [&](const MapPoint& point) {
        const Eigen::Vector3d at = scene.WorldFromScan(0) * point.position.cast<double>();
        return std::abs(at.x()) < 30 && at.y() > low_y && at.y() < high_y && at.z() > 0.5;
      });
    };
    const std::vector<MapPoint> points = PointsOf(scratch / "map");
    const auto parked = count_in(points, -5.2, -2.8);
    EXPECT_GT(parked, 300);
    EXPECT_LT(count_in(points, 2.8, 8.2), semantics == Semantics::kOff ? 3 * parked : parked / 10);
  }
}

TEST(Export, AFineGridSurvivesAPriorInUtm) {
  const Scratch scratch;
  const Scene scene(Yard(20), SmallLidar(), [](double) { return At(0, 0, 1.75); }, 0.3);
  Options options = Geometric();
  options.map.point_voxel_m = 0.05;
  Feed(Slam(options, scratch / "map"), scene, [](size_t /*index*/, Scan& scan) {
    scan = {scan.time_s, scan.points};
    scan.prior = At(456789.1, 5432109.8);
    for (int i = 0; i < 400; ++i)
      scan.points.emplace_back(Eigen::Vector3i(60, i % 20, i / 20).cast<float>().array() * 0.05F +
                               0.025F);
  });
  EXPECT_EQ(std::ranges::count_if(
                PointsOf(scratch / "map"),
                [](const MapPoint& point) {
                  return (point.position - Eigen::Vector3f(3, 0.5F, 0.5F)).norm() < 0.9F;
                }),
            400);
}

TEST(Export, SavingOnTheWayChangesNoPointOrClass) {
  const Scratch scratch;
  Slam once(Options(), scratch / "once");
  Slam often(Options(), scratch / "often");
  for (int i = 0; i < 8; ++i) {
    Scan scan = TownScan(At(30 + 1.2 * i, 0));
    scan.time_s = 0.5 * i;
    once.Add(scan);
    often.Add(scan);
    often.Save();
  }
  once.Finish();
  often.Finish();
  const std::vector<MapPoint> expected = PointsOf(scratch / "once");
  EXPECT_GT(std::ranges::count(expected, 50, &MapPoint::label), 100);
  EXPECT_TRUE(std::ranges::equal(expected, PointsOf(scratch / "often"),
                                 [](const MapPoint& a, const MapPoint& b) {
                                   return a.position == b.position && a.label == b.label;
                                 }));
}

TEST(Export, ClustersFarApartAreStillThinned) {
  const Scratch scratch;
  {
    Atlas atlas(MapFile::Create(scratch / "map", {.point_voxel_m = 0.01}));
    std::vector<ScanPoint> points(10000);
    for (int i = 0; i < 10000; ++i)
      points[i].position =
          Eigen::Vector3i(200, i % 100, i / 100).cast<float>().array() * 0.01F + 0.005F;
    for (const size_t node : {0, 1}) {
      atlas.AddScan({});
      atlas.graph().AddFirstNode(At(5000.0 * node, 0));
      atlas.submaps().AddNode({node, node, node});
      atlas.file().AddPoints(node, PointSet::kLater, points);
    }
    atlas.Save();
  }
  EXPECT_EQ(PointsOf(scratch / "map", 0.02).size(), 2 * 50 * 50);
}

TEST(ObstacleGrid, SlopesAreFreeAndKerbsAreSettable) {
  // A ramp of 14 degrees ahead, a kerb on the left, a wall on the right, and a roof behind.
  std::vector<Eigen::Vector3f> points;
  Random random(1);
  for (int i = 0; i < 40000; ++i) {
    const float x = random.Around(12);
    const float y = random.Uniform(-6, 9);
    points.emplace_back(x, y,
                        0.25F * std::max(x - 5, 0.F) + (y > 4 ? 0.16F : 0) + random.Around(0.01F));
    if (i % 20 == 0) points.emplace_back(x / 3, -6, random.Uniform(0, 3));
    if (x < -5) points.emplace_back(x, y, 2.6F);
  }
  for (int i = 0; i < 30; ++i)
    points.emplace_back(2 + random.Around(1), -2 + random.Around(0.5F), -1.5F);  // A reflection.
  for (const double min_height_m : {0.25, 0.1}) {
    ObstacleGrid grid({.voxel_m = 0.2, .min_height_m = min_height_m}, 0.2);
    grid.Add(At(100, -50), points);
    const auto state_at = [&](double x, double y) {
      return grid.Row(static_cast<int>(
          std::floor((y - 50) / 0.2)))[static_cast<int>((x + 100) / 0.2) - grid.bounds().min().x()];
    };
    for (int step = -100; step < 110; ++step) {
      if (min_height_m < 0.2 && step > 45 && step < 65)
        continue;  // The ramp's foot is like a low step.
      ASSERT_EQ(state_at(0.1 * step, -1.7), ObstacleGrid::State::kFree)
          << step << " " << min_height_m;
    }
    EXPECT_EQ(state_at(0, -5.95), ObstacleGrid::State::kOccupied);
    EXPECT_EQ(state_at(0, 4.1),
              min_height_m < 0.16 ? ObstacleGrid::State::kOccupied : ObstacleGrid::State::kFree);
    EXPECT_EQ(state_at(0, 7), ObstacleGrid::State::kFree);
  }
}

}  // namespace
}  // namespace cairn
