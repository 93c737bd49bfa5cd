// Localizing in a map, extending it, merging maps, and refusing files that are none.

#include "eval/trajectory.h"
#include "io/database.h"
#include "io/result_files.h"
#include "sim/places.h"
#include "tests/scenes.h"

namespace cairn {
namespace {

using enum TrackingState;

Scene Along(double from_m, double to_m, World world = SmallTown(), double yaw_deg = 0) {
  return {std::move(world), SmallLidar(),
          [=](double t) {
            return AlongSmallTown(from_m + std::copysign(8 * t, to_m - from_m)) *
                   At(0, 0, 0, yaw_deg);
          },
          std::abs(to_m - from_m) / 8, 4};
}

Pose InFirstMap(const Scene& scene, size_t scan) {
  return AlongSmallTown(0).inverse() * scene.WorldFromScan(scan);
}

TEST(Localize, FindsItselfFacingBackwardsAndNeverWrites) {
  const Scratch scratch;
  MapAll(Along(0, 140), {}, scratch / "map");
  const std::string before = ReadFile(scratch / "map", 1 << 30);
  const Scene scene = Along(110, 20, SmallTown(), 180);
  const SlamResult result = Feed(Slam::Localize(scratch / "map"), scene);
  EXPECT_EQ(CountState(result.scans, kTracking), scene.size());
  for (size_t i = 0; i < scene.size(); ++i)
    ASSERT_TRUE(IsNear(result.scans[i].map_from_scan, InFirstMap(scene, i), 0.3, 1)) << i;
  EXPECT_EQ(ReadFile(scratch / "map", 1 << 30), before);

  Slam told = Slam::Localize(scratch / "map");
  told.Suggest(InFirstMap(scene, 0) * At(1.5, -1, 0, 10));
  EXPECT_EQ(told.Add(scene.scan(0)).state, kTracking);
  Slam misled = Slam::Localize(scratch / "map");
  misled.Suggest(InFirstMap(scene, 30));
  EXPECT_TRUE(
      IsNear(Feed(std::move(misled), scene).scans[3].map_from_scan, InFirstMap(scene, 3), 0.3, 1));
}

TEST(Localize, IsLostOutsideTheMapAndRecoversFromBeingCarried) {
  const Scratch scratch;
  MapAll(Along(0, 100), {}, scratch / "map");
  const Scene other = Along(0, 100, SmallTown(2));
  EXPECT_EQ(CountState(Feed(Slam::Localize(scratch / "map"), other).scans, kLost), other.size());

  const Scene scene(
      SmallTown(), SmallLidar(),
      [](double t) { return AlongSmallTown(8 * t + (t < 3.1 ? 0 : 45)); }, 16, 4);
  const SlamResult result = Feed(Slam::Localize(scratch / "map"), scene);
  for (size_t i = 0; i < scene.size(); ++i) {
    if (result.scans[i].state == kLost) continue;
    EXPECT_TRUE(IsNear(result.scans[i].map_from_scan, InFirstMap(scene, i), 0.5, 1)) << i;
  }
  EXPECT_EQ(result.scans[13].state, kLost);
  EXPECT_EQ(result.scans[20].state, kTracking);
  EXPECT_EQ(CountState(std::span(result.scans).last(15), kLost), 15);
}

// Counts the cold starts that are found. None may be at a wrong place.
size_t FoundAmongRepeats(const std::function<Scene(double, double)>& pass, const Path& map_file,
                         std::initializer_list<double> starts_m) {
  size_t found = 0;
  for (const double start_m : starts_m) {
    const Scene scene = pass(start_m, 6);
    const SlamResult result = Feed(Slam::Localize(map_file, Geometric()), scene);
    for (size_t i = 0; i < scene.size(); ++i) {
      if (result.scans[i].state == kLost) continue;
      EXPECT_TRUE(IsNear(result.scans[i].map_from_scan, At(start_m, 0) * scene.poses()[i], 1, 5))
          << start_m << " m, scan " << i;
    }
    found += result.scans.back().state == kTracking ? 1 : 0;
  }
  return found;
}

// Straight along x from `origin`, in steps of 0.75 m.
Scene Pass(World world, const Lidar& lidar, const Pose& origin, double from_m, double length_m) {
  return {std::move(world), lidar, [=](double t) { return origin * At(from_m + 3 * t, 0); },
          length_m / 3, 4};
}

TEST(Localize, TakesNoRepeatOfARowForThePlace) {
  const Scratch scratch;
  const Lap lap(150, 100);
  const auto with_leaves = [&](uint64_t seed) {
    return [=](double from_m, double length_m) {
      return Pass(BuildOrchard(lap, seed), Lidar::Named("vlp16"), lap.At(0) * At(0, 0, 1.75),
                  from_m, length_m);
    };
  };
  MapAll(with_leaves(1)(0, 70), Geometric(), scratch / "map");
  EXPECT_GE(FoundAmongRepeats(with_leaves(2), scratch / "map", {1, 22, 29, 38, 46, 55}), 1);
}

TEST(Localize, TakesNoRepeatOfARoomForThePlace) {
  const Scratch scratch;
  const auto pass = [](double from_m, double length_m) {
    return Pass(LookAlikeRooms(8, 9, 10), Lidar::Spinning(EvenElevations(-22, 22, 32), 360),
                At(2, 0), from_m, length_m);
  };
  MapAll(pass(0, 66), Geometric(), scratch / "map");
  EXPECT_GE(FoundAmongRepeats(pass, scratch / "map", {1, 11, 22, 29, 31, 38, 46, 55}), 1);

  Slam told = Slam::Localize(scratch / "map", Geometric());
  told.Suggest(At(29.7, 0.4, 0, 5));
  const ScanResult last = Feed(std::move(told), pass(29, 3)).scans.back();
  EXPECT_EQ(last.state, kTracking);
  EXPECT_NEAR(last.map_from_scan.translation().x(), 31.5, 1);
}

TEST(Extend, WhatHasChangedReplacesWhatWasThere) {
  const Scratch scratch;
  const auto with_hut = [](double x) {
    World world = SmallTown();
    AddBox(world, At(x, 3.5), {2, 2, 2.5F});
    return world;
  };
  MapAll(Along(0, 150, with_hut(45)), {}, scratch / "old");
  const Scene later = Along(-40, 150, with_hut(25));
  const SlamResult result = Feed(Slam::Extend(scratch / "old", {}, scratch / "new"), later);
  EXPECT_GT(result.links, 5);
  EXPECT_TRUE(IsNear(result.scans[0].map_from_scan, InFirstMap(later, 0), 0.3, 0.5));
  const auto points_at = [&](const char* name, float x) {
    return std::ranges::count_if(PointsOf(scratch / name), [&](const MapPoint& point) {
      return ((point.position - Eigen::Vector3f(x, 3.5F, 0)).array().abs() <
              Eigen::Array3f(1.2F, 1.2F, 1))
          .all();
    });
  };
  EXPECT_LT(points_at("new", 45), points_at("old", 45) / 20);
  EXPECT_GT(points_at("new", 25), points_at("old", 45) / 2);
}

TEST(Extend, MoreLapsDoNotGrowTheMap) {
  const Scratch scratch;
  const double lap_m = Lap(90, 60).length_m();
  const SlamResult one = MapAll(Along(0, lap_m), Geometric(), scratch / "one");
  const SlamResult many = MapAll(Along(0, 5 * lap_m), Geometric(), scratch / "many");
  EXPECT_LT(many.nodes, 1.6 * static_cast<double>(one.nodes));
  EXPECT_LT(file_size(scratch / "many"), 1.7 * static_cast<double>(file_size(scratch / "one")));
}

TEST(Extend, APoorerPassReplacesNothingAndAddsLittle) {
  const Scratch scratch;
  const Scene scene = Along(0, 100);
  Options labelled;
  labelled.semantics = Semantics::kLabels;
  MapAll(scene, labelled, scratch / "old");
  const MapInfo before = Map(scratch / "old").Describe();
  Options coarse = labelled;
  coarse.map.point_voxel_m = 1;
  for (const Options& poorer : {Geometric(), coarse}) {
    std::filesystem::remove(scratch / "new");
    Feed(Slam::Extend(scratch / "old", poorer, scratch / "new"), scene);
    const std::vector<size_t> kept = Map(scratch / "new").NodeScans();
    EXPECT_EQ(std::ranges::count_if(kept, [&](size_t scan) { return scan < scene.size(); }),
              before.nodes);
    EXPECT_LE(kept.size(), before.nodes + 2);
  }
}

TEST(Localize, WorksByThePapersHistogramsToo) {
  const Scratch scratch;
  Options options;
  options.semantics = Semantics::kLabels;
  MapAll(Along(0, 100), options, scratch / "map");
  options.places.method = PlaceMethod::kSemanticNdt;
  const Scene scene = Along(40, 70);
  const ScanResult last = Feed(Slam::Localize(scratch / "map", options), scene).scans.back();
  EXPECT_EQ(last.state, kTracking);
  EXPECT_TRUE(IsNear(last.map_from_scan, InFirstMap(scene, scene.size() - 1), 0.3, 1));
}

TEST(Localize, ACalibrationHoldsFromTheFirstScanAndSoDoesASuggestion) {
  const Scratch scratch;
  MapAll(Along(0, 100), Geometric(), scratch / "map");
  const Scene scene = Along(0, 66);
  Slam slam = Slam::Localize(scratch / "map", Geometric());
  slam.Suggest(InFirstMap(scene, 0) * At(1, 1, 0, 5));
  const SlamResult result = Feed(std::move(slam), scene, [](size_t /*index*/, Scan& scan) {
    for (Eigen::Vector3f& point : scan.points)
      point -= static_cast<float>(0.4 * kDegree) * Upwards(point);
  });
  EXPECT_NEAR(result.elevation_correction_deg, 0.4, 0.1);
  ASSERT_EQ(CountState(result.scans, kTracking), scene.size());
  // Uncorrected, the ground would seem 7 cm lower.
  EXPECT_NEAR(result.scans[0].map_from_scan.translation().z(),
              InFirstMap(scene, 0).translation().z(), 0.03);
}

TEST(Localize, EveryLidarMethodFindsItselfAndExtends) {
  const Scratch scratch;
  MapAll(Along(0, 60), {}, scratch / "map");
  const Scene scene = Along(20, 50);
  for (const PlaceMethod method : {PlaceMethod::kNdt, PlaceMethod::kNetVlad}) {
    Options options;
    options.places.method = method;
    const ScanResult last = Feed(Slam::Localize(scratch / "map", options), scene).scans.back();
    EXPECT_EQ(last.state, kTracking);
    EXPECT_TRUE(IsNear(last.map_from_scan, InFirstMap(scene, scene.size() - 1), 0.3, 1));
    EXPECT_GT(Feed(Slam::Extend(scratch / "map", options), scene).links, 0);
  }
}

TEST(Merge, JoinsWhatOverlapsAndSetsTheRestApart) {
  const Scratch scratch;
  const Scene second = Along(110, 260);
  const std::vector<Path> maps = {scratch / "a", scratch / "elsewhere", scratch / "b"};
  const size_t before = MapAll(Along(0, 160), {}, maps[0]).scans.size() +
                        MapAll(Along(0, 80, SmallTown(3)), {}, maps[1]).scans.size();
  MapAll(second, {}, maps[2]);
  const MergeResult merged = MergeMaps(maps, scratch / "all");
  EXPECT_THAT(merged.groups, testing::ElementsAre(0, 1, 0));
  ASSERT_EQ(merged.result.scans.size(), before + second.size());
  for (size_t i = 0; i < second.size(); ++i) {
    ASSERT_TRUE(IsNear(merged.result.scans[before + i].map_from_scan, InFirstMap(second, i),
                       i < 25 ? 0.15 : 0.5, 0.5))
        << i;
  }
  EXPECT_GT(merged.result.scans[before - 1].map_from_scan.translation().x(), 250);
  EXPECT_EQ(Map(scratch / "all").Describe().parts, 2);
}

TEST(MapFile, SaysWhyItCannotBeRead) {
  const Scratch scratch;
  MapAll(Along(0, 30), Geometric(), scratch / "map");
  const std::string sound = ReadFile(scratch / "map", 1 << 30);
  const auto describe = [&](std::string_view content, const char* sql = "") {
    const Path path = scratch.Write("other", content);
    if (*sql != 0) Database(path, Database::Mode::kWrite).Execute(sql);
    return [path] { Map(path).Describe(); };
  };
  EXPECT_THAT(describe(""), ThrowsError("is not a Cairn map"));
  EXPECT_THAT(describe("", "CREATE TABLE t(x)"), ThrowsError("is not a Cairn map"));
  EXPECT_THAT(describe(sound, "PRAGMA user_version = 2"), ThrowsError("newer version"));
  EXPECT_THAT(describe(std::string_view(sound).substr(0, sound.size() / 2)),
              ThrowsError("is damaged"));
  for (const char* sql :
       {"UPDATE nodes SET scan = 1e9", "UPDATE edges SET newer = -1", "DROP TABLE loops",
        "UPDATE cells SET layer = x'28B52FFDE0FFFFFFFFFFFFFF0F'", "UPDATE settings SET cell_m = 0",
        "UPDATE points SET layer = substr(layer, 1, 99)",
        "UPDATE scans SET odom_from_scan = zeroblob(56)"}) {
    EXPECT_THAT(describe(sound, sql), ThrowsError("is damaged")) << sql;
  }
}

}  // namespace
}  // namespace cairn
