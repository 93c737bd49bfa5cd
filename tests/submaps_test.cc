#include <rapidcheck.h>

#include <set>

#include "submaps/class_votes.h"
#include "submaps/layer_codec.h"
#include "submaps/node_placer.h"
#include "submaps/point_layer.h"
#include "submaps/submaps.h"
#include "tests/support.h"

namespace cairn {
namespace {

size_t CountCells(const NdtGrid& grid,
                  const std::function<bool(const NdtGrid::Entry&)>& is_wanted) {
  size_t count = 0;
  for (NdtGrid::Index i = 0; i < grid.size(); ++i) {
    count += grid[i].shape.count > 0 && is_wanted(grid[i]) ? 1 : 0;
  }
  return count;
}

std::vector<ScanPoint> Patch(float x, Label label) {
  std::vector<ScanPoint> points;
  for (const float y : {0.2F, 0.5F, 0.8F}) {
    for (const float z : {0.2F, 0.5F, 0.8F}) points.push_back({{x, y, z}, 0, 0, label});
  }
  return points;
}

TEST(LocalMap, ACarThatDrivesOffLeavesAndTheStreetStays) {
  World world;
  world.fixed.AddBox(At(0, 0, -2.7).cast<float>(), {100, 100, 1}, {Kind::kRoad});
  world.fixed.AddBox(At(20.3, 0, -2).cast<float>(), {1, 60, 12}, {Kind::kBuilding});
  Mover& car = world.movers.emplace_back(
      Mover{{}, [](double time_s) { return At(8, time_s < 20 ? 0 : 500, -1.3); }});
  car.mesh.AddBox(Mesh::Place::Identity(), {1.8F, 4.4F, 1.2F}, {Kind::kMovingCar});
  const Simulator simulator(world);
  LocalMap map(1, 100);
  const auto look = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      const auto pose_at = [](double time_s) { return At(0, 0.07 * time_s); };
      const Scan scan = simulator.Sweep(SmallLidar(), pose_at, i, Random(i));
      map.Insert(Thin(scan, Semantics::kLabels).points, pose_at(i), i, 0);
    }
  };
  const auto cells_of = [&](Label label, int level = 0) {
    return CountCells(map.levels().grids[level],
                      [&](const auto& cell) { return cell.label == label; });
  };
  look(0, 20);
  const size_t street = cells_of(0) + cells_of(4);
  EXPECT_GE(cells_of(7), 8);
  EXPECT_GE(cells_of(7, 2), 1);
  look(20, 50);
  for (int level = 0; level < kGridLevels; ++level) EXPECT_EQ(cells_of(7, level), 0) << level;
  EXPECT_GE(cells_of(0) + cells_of(4), street);
}

TEST(LocalMap, CellsFuseLabelsOverTime) {
  LocalMap map(1, 100);
  const NdtGrid& grid = map.levels().grids[0];
  uint32_t scan = 0;
  for (const auto& [seen, fused] : {std::pair<Label, Label>{kAnyClass, kAnyClass},
                                    {5, 5},
                                    {4, 5},
                                    {4, 4},
                                    {4, 4},
                                    {5, 4},
                                    {kAnyClass, 4}}) {
    map.Insert(Patch(5.1F, seen), At(0, 0), scan++, 0);
    ASSERT_EQ(grid.size(), 1);
    EXPECT_EQ(grid[0].label, fused) << scan;
  }
  map.Insert(Patch(5.9F, 2), At(0, 0), scan, 0);
  EXPECT_EQ(grid.size(), 2) << "another surface in the same voxel";
}

TEST(LocalMap, TheTwoFacesOfAPartitionAreNotPooled) {
  LocalMap map(1, 100);
  const NdtGrid& detail = map.levels().detail;
  uint32_t scan = 0;
  const auto look = [&](float face_x, double from_x) {
    std::vector<ScanPoint> points = Patch(0, kAnyClass);
    for (ScanPoint& point : points)
      point.position =
          point.position / 2 + Eigen::Vector3f(face_x - static_cast<float>(from_x), 0, 0);
    map.Insert(points, At(from_x, 0), scan++, 0, true);
    return detail[0].shape.mean.x();
  };
  look(5.1F, 3);
  EXPECT_NEAR(look(5.1F, 4), 5.1, 1e-4);
  EXPECT_EQ(detail[0].shape.count, 18);
  EXPECT_FALSE(detail[0].FacesAwayFrom({5, 3, 0}));
  EXPECT_TRUE(detail[0].FacesAwayFrom({5.4F, 3, 0}));
  EXPECT_NEAR(look(5.3F, 7), 5.3, 1e-4);
}

TEST(Submaps, CellsScrollOutToTheNodeThatSawThemAndComeBack) {
  const Scratch scratch;
  MapFile file = MapFile::Create(scratch / "map", {});
  Submaps submaps(file);
  LocalMap map(1, 30);
  const auto pose_of = [](size_t scan) { return At(4e6 + 20.0 * scan, 0, 0, 90); };
  map.Insert({}, pose_of(0), 0, 0);
  map.Scroll();
  for (size_t scan = 0; scan < 6; ++scan) {
    submaps.AddNode({scan, scan, 0, 9, 20.0 * scan, pose_of(scan)});
    map.Insert(Patch(5.123F, scan), pose_of(scan), scan, 20.0 * scan);
    submaps.Store(map.Scroll(), scan);
    EXPECT_LE(map.levels().grids[0].size(), 2);
  }
  for (const CellBatch& batch : submaps.batches()) {
    const UnloadedCells stored = file.ReadCells(batch);
    ASSERT_EQ(stored.cells.size(), 1);
    EXPECT_EQ(stored.cells[0].cell.label, batch.node);
  }
  // At scan 3, the first patch had gone. The last two have not been unloaded yet.
  const GridLevels reloaded = submaps.Reload(3);
  ASSERT_EQ(reloaded.grids[0].size(), 3);
  const Eigen::Vector3d expected = pose_of(1) * Eigen::Vector3d(5.123, 0.5, 0.5);
  EXPECT_LT((reloaded.origin + reloaded.grids[0][0].shape.mean.cast<double>() - expected).norm(),
            0.002);
  EXPECT_THAT([&] { MapFile::Create(scratch / "map", {}); }, ThrowsError("exists already"));
}

TEST(LayerCodec, KeepsValuesWithinItsSteps) {
  EXPECT_TRUE(rc::check([](uint32_t seed, uint8_t size) {
    Random random(seed);
    std::vector<ScanPoint> points(size);
    std::vector<UnloadedCell> cells(size);
    for (size_t i = 0; i < size; ++i) {
      const Eigen::Vector3f position(random.Around(900), random.Around(50), random.Around(5));
      points[i] = {position, 0, random.Uniform(0, 65535), static_cast<Label>(random.Below(256))};
      cells[i] = {{{position, 7, 7 * Outer(position / 1000)}, points[i].label}, 2.5F};
    }
    const std::vector<ScanPoint> read = DecodePoints(EncodePoints(points));
    const std::vector<UnloadedCell> read_cells = DecodeCells(EncodeCells(cells));
    RC_ASSERT(read.size() == size && read_cells.size() == size);
    for (size_t i = 0; i < size; ++i) {
      RC_ASSERT((read[i].position - points[i].position).norm() < 0.005F &&
                read[i].label == points[i].label);
      RC_ASSERT(std::abs(read[i].intensity - points[i].intensity) <= 0.004F * points[i].intensity);
      const Distribution& shape = read_cells[i].cell.shape;
      RC_ASSERT((shape.mean - points[i].position).norm() < 0.001F &&
                read_cells[i].occupancy == 2.5F);
      RC_ASSERT((shape.Covariance() - cells[i].cell.shape.Covariance()).abs().maxCoeff() < 1e-5F);
    }
  }));
  std::string bytes = EncodePoints(Patch(1, 0));
  bytes[bytes.size() / 2] ^= 4;
  EXPECT_THAT([&] { DecodePoints(bytes); }, ThrowsError("is damaged"));
}

TEST(PointLayer, KeepsOnePointPerVoxel) {
  PointLayer layer(0.2);
  for (const double shift_m : {0.0, 0.02, 0.2}) layer.Add(Patch(5.1F, 1), At(shift_m, 0.01, 0.01));
  EXPECT_EQ(layer.Later().size(), 18);
}

TEST(PointLayer, LaterViewsGiveAPointItsClass) {
  const ScanPoint unsure{.position = {10.1F, 3.1F, 0.1F}, .vote = {4, ClassVote::kSure / 2}};
  PointLayer layer(0.2);
  layer.Begin({}, At(3, 1));
  for (const Label expected : {kAnyClass, Label{4}}) {
    layer.Add({&unsure, 1}, Pose::Identity());
    EXPECT_THAT(layer.Later(), testing::ElementsAre(testing::Field(&ScanPoint::label, expected)));
  }
}

std::vector<int> PlaceNodes(const std::function<double(int)>& entropy_at) {
  NodePlacer placer({});
  std::vector<int> nodes;
  for (int travel_m = 0, candidate = 0; travel_m < 200; ++travel_m) {
    if (!placer.WantsView(travel_m)) continue;
    const NodePlacer::Decision decision = placer.Observe(travel_m, entropy_at(travel_m));
    if (decision.is_candidate) candidate = travel_m;
    if (decision.place) nodes.push_back(candidate);
  }
  return nodes;
}

TEST(NodePlacer, ChoosesMinimaWithinTheBounds) {
  const std::vector<int> nodes =
      PlaceNodes([](int travel_m) { return std::abs((travel_m + 4) % 9 - 4); });
  ASSERT_EQ(nodes.size(), 22);
  for (size_t i = 0; i < nodes.size(); ++i) EXPECT_EQ(nodes[i], 9 * i);
  EXPECT_EQ(PlaceNodes([](int travel_m) { return -travel_m; })[2], 30);
  EXPECT_EQ(PlaceNodes([](int travel_m) { return travel_m; })[2], 10);
}

TEST(ClassVotes, UnsureViewsAddUpToASureClassAndAreForgottenInTime) {
  const Eigen::Vector3f spot(10.1F, 3.1F, 0.1F);
  const ScanPoint unsure{.position = spot, .vote = {.label = 4, .evidence = ClassVote::kSure / 3}};
  ClassVotes votes;
  const auto see = [&](ScanPoint point, int view) {
    const Pose pose = At(view, -view, 0, 20 * view);
    point.position = pose.inverse().cast<float>() * point.position;
    votes.Add({&point, 1}, pose);
  };
  for (int view = 0; view < 4; ++view) {
    EXPECT_EQ(votes.LabelOf(unsure, spot), kAnyClass);
    see(unsure, view);
  }
  EXPECT_EQ(votes.LabelOf(unsure, spot), 4);
  const ScanPoint sure{.position = spot, .label = 2, .vote = {2, ClassVote::kSure}};
  EXPECT_EQ(votes.LabelOf(sure, spot), 2);
  for (int view = 0; view < 10; ++view) see(unsure, view);
  EXPECT_EQ(votes.LabelOf(sure, spot), 4);

  for (int view = 0; view < 30; ++view) see({.position = -spot, .vote = unsure.vote}, view);
  votes.Forget();
  EXPECT_EQ(votes.LabelOf(unsure, spot), kAnyClass);
}

}  // namespace
}  // namespace cairn
