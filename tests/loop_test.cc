#include <nlohmann/json.hpp>

#include "eval/revisits.h"
#include "loop/pose_graph.h"
#include "slam/back_end.h"
#include "tests/support.h"

namespace cairn {
namespace {

const Matrix6d kOdometry = Vector6d(1e-2, 1e-2, 1e-2, 1e-4, 1e-4, 1e-4).asDiagonal();
const Matrix6d kLoop = kOdometry / 10;

// Once round a polygon of 36 sides, by odometry that turns a little too much.
PoseGraph DriftingRing() {
  PoseGraph graph;
  graph.AddFirstNode(At(0, 0));
  for (size_t i = 0; i < 36; ++i) graph.AddNode({i, i + 1, At(10, 0, 0, 10.1), kOdometry});
  return graph;
}

TEST(PoseGraph, ALoopRemovesDriftAndShrinksUncertainty) {
  PoseGraph graph = DriftingRing();
  const PoseGraph::Relation before = graph.RelationsTo(36)[0];
  EXPECT_NEAR(before.path_m, 360, 1e-6);
  EXPECT_FALSE(IsNear(graph.map_from_nodes()[36], At(0, 0), 3, 3));
  graph.Close({{0, 36, At(0, 0), kLoop, true}});
  EXPECT_TRUE(IsNear(graph.map_from_nodes()[36], At(0, 0), 0.01, 0.05));
  EXPECT_TRUE(IsNear(graph.map_from_nodes()[18], At(10, 114.3, 0, 180), 0.2, 0.1));
  EXPECT_LT(graph.RelationsTo(36)[0].covariance.trace(), before.covariance.trace() / 100);
}

TEST(PoseGraph, TheLeastCertainEdgeTakesTheCorrection) {
  PoseGraph graph;
  graph.AddFirstNode(At(0, 0));
  graph.AddNode({0, 1, At(10, 0), kLoop});
  graph.AddNode({1, 2, At(12, 0), 1e3 * kOdometry});
  graph.Close({{0, 2, At(20, 0), kLoop, true}});
  EXPECT_TRUE(IsNear(graph.map_from_nodes()[1], At(10, 0), 0.01, 0.01));
  EXPECT_TRUE(IsNear(graph.map_from_nodes()[2], At(20, 0), 0.01, 0.01));
}

TEST(PoseGraph, ALoopThatLaterOnesContradictIsTakenOut) {
  PoseGraph graph = DriftingRing();
  graph.Close({{0, 36, At(0, 6), kLoop, true}});
  ASSERT_EQ(graph.edges().size(), 37);
  graph.Close({{0, 36, At(0, 0), kLoop, true},
               {1, 36, At(10, 0, 0, 10).inverse(), kLoop, true},
               {0, 35, At(10, 0, 0, 10).inverse(), kLoop, true}});
  EXPECT_EQ(graph.edges().size(), 39);
  EXPECT_TRUE(IsNear(graph.map_from_nodes()[36], At(0, 0), 0.02, 0.1));
}

// Feeds the back end a lap and a third, with odometry that slips sideways without noticing.
SlamResult MapWithSlip(const Drive& drive, double slip_m, const Options& options) {
  const std::vector<Pose> truth = drive.poses();
  StageClock clock;
  BackEnd back_end(options, Preprocessor(options), {}, clock);
  LocalMap map(1, 60);
  Frame frame;
  for (; frame.index < truth.size(); ++frame.index) {
    const double done = std::min(static_cast<double>(frame.index) / (0.7 * truth.size()), 1.0);
    frame.thin = Thin(drive.scan(frame.index), options.semantics);
    frame.result = {
        .odom_from_scan = At(0, frame.index * 2 > truth.size() * 0.8 ? slip_m : 0, 0.5 * done) *
                          truth[frame.index],
        .covariance = Vector6d(1e-2, 1e-2, 1e-2, 1e-7, 1e-7, 1e-7).asDiagonal(),
        .fit = 0.7,
        .travel_m = 2.0 * frame.index};
    map.Insert(frame.thin.points, frame.result.odom_from_scan, frame.index, frame.result.travel_m);
    map.ViewOfLastScan(frame.view);
    frame.unloaded = frame.index % 5 == 0 ? map.Scroll() : UnloadedCells();
    back_end.Add(frame);
  }
  return back_end.Finish(map.UnloadAll());
}

TEST(Loops, AreFoundBeyondTheSearchRangeButNotBeyondAllDrift) {
  const Drive drive({.block_m = 120, .laps = 1.3, .rate_hz = 5, .moving_cars = 0}, SmallLidar());
  const SlamResult slipped = MapWithSlip(drive, 20, Geometric());
  const nlohmann::ordered_json score = ScoreLoops(drive.poses(), slipped.loops);
  EXPECT_GE(score["accepted"], 4);
  EXPECT_EQ(score["false"], 0);
  EXPECT_TRUE(IsNear(slipped.scans.back().map_from_scan, drive.poses().back(), 4, 1));
  EXPECT_TRUE(MapWithSlip(drive, 150, Geometric()).loops.empty());
}

TEST(Loops, ThePapersHistogramsCloseThemToo) {
  const Drive drive({.block_m = 120, .laps = 1.3, .rate_hz = 5, .moving_cars = 0}, SmallLidar());
  for (const PlaceMethod method : {PlaceMethod::kSemanticNdt, PlaceMethod::kNdt}) {
    Options options;
    options.semantics = Semantics::kLabels;
    options.places.method = method;
    const nlohmann::ordered_json score =
        ScoreLoops(drive.poses(), MapWithSlip(drive, 0, options).loops);
    EXPECT_EQ(score["stretches_closed"], 1);
    EXPECT_EQ(score["false"], 0);
  }
}

// Identical rooms in a row, each with pillars and furniture, and a passage through them all.
World LookAlikeRooms(int rooms, float length_m, float width_m) {
  World world;
  const auto box = [&](double x, double y, double z, const Eigen::Vector3f& size) {
    world.fixed.AddBox(At(x, y, z).cast<float>(), size, {});
  };
  box(length_m * rooms / 2, 0, -1.2, {length_m * static_cast<float>(rooms), width_m, 4});
  for (int room = 0; room < rooms; ++room) {
    const double start_m = room * length_m;
    for (const float side : {-1.F, 1.F}) {
      box(start_m, side * (width_m / 4 + 0.8F), -1.2, {0.3F, width_m / 2, 4});
    }
    Random same(5);
    for (int thing = 0; thing < 6 + length_m / 2; ++thing) {
      const float across_m = same.Uniform(1.8F, width_m / 2);
      const float along_m = same.Uniform(0, length_m);
      box(start_m + along_m, thing % 2 == 0 ? across_m : -across_m, -1.2,
          {0.8F, 0.8F, thing % 3 == 0 ? 4 : 1.1F});
    }
  }
  return world;
}

// Walks along the passage to `far_m`, and back for `back_m`. Returns the loops' score.
nlohmann::ordered_json Walk(const World& world, double far_m, double back_m) {
  const Simulator simulator(world);
  Lidar lidar = Lidar::Spinning(EvenElevations(-22, 22, 32), 360);
  lidar.sweep_s = 0;
  std::vector<Pose> truth;
  for (int step = 0; 0.4 * step < far_m + back_m; ++step) {
    truth.push_back(At(2 + far_m - std::abs(far_m - 0.4 * step), 0));
  }
  Slam slam;
  slam.AddAll(truth.size(), [&](size_t i, Scan& scan) {
    scan = simulator.Sweep(
        lidar, [&](double) { return truth[i]; }, 0.2 * i, Random(i));
  });
  return ScoreLoops(truth, slam.Finish().loops);
}

TEST(Loops, LookAlikeHallsGiveNone) {
  EXPECT_EQ(Walk(LookAlikeRooms(4, 60, 24), 235, 0)["accepted"], 0);
}

TEST(Loops, LookAlikeOfficesGiveOnlyTheTrueReturn) {
  const nlohmann::ordered_json score = Walk(LookAlikeRooms(14, 9, 10), 120, 120);
  EXPECT_EQ(score["false"], 0);
  EXPECT_EQ(score["stretches_closed"], 1);
}

}  // namespace
}  // namespace cairn
