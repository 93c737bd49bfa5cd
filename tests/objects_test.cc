#include <fmt/format.h>

#include <map>

#include "cairn/map.h"
#include "maps/object_sweep.h"
#include "sim/props.h"
#include "tests/scenes.h"
#include "tests/support.h"

namespace cairn {
namespace {

// Of the objects within 20 m of the route, for each kind.
void ExpectPrecisionAndRecall(Semantics semantics, double least) {
  const std::map<Kind, std::string> names = {{Kind::kCar, "vehicle"},
                                             {Kind::kTrunk, "tree"},
                                             {Kind::kPole, "pole"},
                                             {Kind::kSign, "sign"}};
  struct Counts {
    double real = 0;
    double found = 0;
    double right = 0;
  };
  std::map<std::string, Counts> counts;
  const Scratch scratch;
  const Lap lap(300, 200);
  const Drive drive({.seed = 21, .block_m = 300, .laps = 1.02, .speed_mps = 5, .rate_hz = 2.5},
                    Lidar::Spinning(EvenElevations(-24.8, 2, 64), 900));
  Options options;
  options.semantics = semantics;
  const SlamResult result = MapAll(drive, options, scratch / "map");
  const auto is_near = [&](const Eigen::Vector3d& at) { return lap.DistanceTo(at.head<2>()) < 20; };
  auto truth = BuildTown(lap, 12, 5, 21).fixed.objects;
  for (const auto& [kind, position] : truth)
    counts[names.at(kind)].real += is_near(position.cast<double>()) ? 1 : 0;
  for (const MapObject& object : Map(scratch / "map").Objects()) {
    // By way of the nearest scan, so that drift doesn't count.
    const ScanResult scan = std::ranges::min(result.scans, {}, [&](const ScanResult& other) {
      return (other.map_from_scan.translation() - object.centre).norm();
    });
    const Eigen::Vector3d centre =
        drive.WorldFromSensor(scan.time_s) * scan.map_from_scan.inverse() * object.centre;
    const auto match =
        std::ranges::find_if(truth, [&](const std::pair<Kind, Eigen::Vector3f>& real) {
          return names.at(real.first) == object.kind &&
                 (real.second.cast<double>() - centre).head<2>().norm() < 1;
        });
    if (!is_near(match == truth.end() ? centre : match->second.cast<double>())) continue;
    counts[object.kind].found += 1;
    if (match == truth.end()) continue;
    counts[object.kind].right += 1;
    truth.erase(match);
  }
  for (const auto& [kind, count] : counts) {
    fmt::print("{}: {}, precision {:.2f}, recall {:.2f}\n", kind, count.real,
               count.right / count.found, count.right / count.real);
    EXPECT_GE(count.right / std::max(count.found, count.real), least) << kind;
  }
}

TEST(StreetObjects, AreFoundByTrueLabels) { ExpectPrecisionAndRecall(Semantics::kLabels, 0.9); }

// The goal is 0.9 here too.
TEST(StreetObjects, AreMostlyFoundByTheNetwork) {
  ExpectPrecisionAndRecall(Semantics::kNetwork, 0.7);
}

TEST(Objects, CarsThatTouchInARowAreApartAndHaveTheirHeading) {
  Random random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const bool is_side_by_side = trial % 2 == 0;
    const Pose row = At(1e3, -500, 20, random.Around(180));
    ObjectFinder finder(ClassSet::Default(), Eigen::Vector3d::Zero());
    for (int car = 0; car < 5; ++car) {
      const Pose pose = row * (is_side_by_side ? At(0, 2.2 * car) : At(4.5 * car, 0));
      for (int i = 0; i < 3000; ++i) {
        Eigen::Vector3d point(random.Around(2.1F), random.Around(0.9F), 0);
        const bool is_cabin = std::abs(point.x()) < 1.2 && std::abs(point.y()) < 0.65;
        point.z() = random.Uniform(0.2F, is_cabin ? 1.5F : 0.9F);
        finder.Add(pose * point, ClassSet::Default().LabelOf(10));
      }
    }
    const std::vector<FoundObject> found = finder.Find();
    ASSERT_EQ(found.size(), 5) << trial;
    for (const auto& [object, points] : found) {
      EXPECT_NEAR(object.size.x(), 4.2, 0.9);
      EXPECT_GT(std::abs(row.linear().col(0).head<2>().dot(
                    Eigen::Vector2d(std::cos(object.yaw), std::sin(object.yaw)))),
                0.99);
    }
  }
}

TEST(Objects, ASweepFindsEachOnceAndHoldsOnlyTheStretchInView) {
  Random random(4);
  std::vector<Pose> nodes(300);
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = At(0, 0, 0, 30) * At(7.0 * i, 0);
  ObjectSweep sweep(ClassSet::Default(), nodes, 0);
  for (size_t node = 0; node < nodes.size(); ++node) {
    std::vector<ScanPoint> points(900);  // Of its own car, and of the two before.
    for (ScanPoint& point : points) {
      const auto back = static_cast<float>(random.Below(std::min<size_t>(node + 1, 3)));
      point = {.position = {random.Around(2) - 7 * back, random.Around(0.9F), random.Uniform(0, 1)},
               .label = ClassSet::Default().LabelOf(10)};
    }
    sweep.Add(node, nodes[node], points);
    ASSERT_LT(sweep.points_held(), 60'000);
  }
  const std::vector<MapObject> found = std::move(sweep).Finish();
  EXPECT_EQ(found.size(), nodes.size());
  for (const MapObject& car : found) EXPECT_NEAR(car.size.x(), 4, 0.3);
}

TEST(Objects, WhatCameAndWentIsListedAfterAMergeAndAnExtension) {
  const Scratch scratch;
  Options options;
  options.semantics = Semantics::kLabels;
  const auto visit = [&](double car_m) {
    World world = SmallTown();
    Random random(1);
    AddParkedCar(world.fixed, Mesh::Place(At(car_m, 3).cast<float>()), random);
    return Scene(
        std::move(world), SmallLidar(), [](double time_s) { return AlongSmallTown(8 * time_s); }, 8,
        4);
  };
  const std::vector<Path> parts = {scratch / "first", scratch / "second"};
  MapAll(visit(20), options, parts[0]);
  MapAll(visit(40), options, parts[1]);
  MergeMaps(parts, scratch / "merged", options);
  Feed(Slam::Extend(parts[0], options, scratch / "extended"), visit(40));
  for (const std::vector<ObjectChange>& changes :
       {FindChanges(scratch / "merged", parts),
        FindChanges(scratch / "extended", {parts.data(), 1})}) {
    ASSERT_EQ(changes.size(), 2);
    for (const auto& [object, has_appeared, index] : changes) {
      EXPECT_EQ(object.kind, "vehicle");
      EXPECT_NEAR(object.centre.x(), has_appeared ? 40 : 20, 1);
    }
  }
  EXPECT_THAT([&] { FindChanges(parts[0], parts); }, ThrowsError("was not made from these maps"));
}

}  // namespace
}  // namespace cairn
