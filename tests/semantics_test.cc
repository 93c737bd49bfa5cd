#include <algorithm>
#include <set>

#include "cairn/segmenter.h"
#include "eval/confusion.h"
#include "io/model_files.h"
#include "semantics/pyramid.h"
#include "tests/support.h"

namespace cairn {
namespace {

double SameShare(const Segmentation& a, const Segmentation& b) {
  return std::transform_reduce(a.ids.begin(), a.ids.end(), b.ids.begin(), 0.0, std::plus(),
                               std::equal_to()) /
         a.ids.size();
}

bool HasClasses(const DownsampledScan& scan) {
  return std::ranges::any_of(scan.points, [](const ScanPoint& p) { return p.label != kAnyClass; });
}

TEST(Pyramid, GroupsEqualThoseOfASearch) {
  Random random(1);
  Scan scan;
  for (int i = 0; i < 1500; ++i) {
    scan.points.emplace_back(random.Normal(3), random.Normal(6), random.Normal(0.5F));
  }
  VoxelCloud cloud;
  cloud.Assign(scan);
  Pyramid pyramid;
  pyramid.Assign(cloud);
  for (int l = 1; l < Pyramid::kLevels; ++l) {
    const Pyramid::Level& level = pyramid[l];
    const Groups& groups = level.neighbours;
    for (size_t i = 0; i < level.size(); ++i) {
      std::multiset<int32_t> expected;
      for (size_t j = 0; j < level.size(); ++j) {
        if ((MortonIndex(level.keys[i]) - MortonIndex(level.keys[j])).cwiseAbs().maxCoeff() <= 1) {
          expected.insert(j);
        }
      }
      ASSERT_EQ(std::multiset(groups.members.begin() + groups.first[i],
                              groups.members.begin() + groups.first[i + 1]),
                expected);
    }
    const Groups& coarser = pyramid[l - 1].coarser;
    for (size_t i = 0; i < coarser.size(); ++i) {
      ASSERT_NEAR(std::reduce(coarser.weights.begin() + coarser.first[i],
                              coarser.weights.begin() + coarser.first[i + 1]),
                  1, 1e-5);
    }
  }
}

TEST(Segmenter, LabelsANewTownWithAndWithoutIntensity) {
  Scan scan = TownScan(At(30, 0), 77, Lidar::Named("hdl64"));
  for (int pass = 0; pass < 2; ++pass) {
    Confusion confusion(ClassSet::Default());
    confusion.Add(scan.labels, Segmenter().Segment(scan).ids);
    EXPECT_GT(confusion.MeanIoU(), 0.6);
    scan.intensities.clear();
  }
}

TEST(Segmenter, TheScaleOfIntensityMakesNoDifference) {
  Scan scan = TownScan(At(30, 0));
  const Segmenter segmenter;
  const Segmentation unit = segmenter.Segment(scan);
  for (float& intensity : scan.intensities) intensity *= 65535;
  EXPECT_GT(SameShare(segmenter.Segment(scan), unit), 0.999);
}

TEST(Segmenter, InvalidPointsAndTinyScansAreSafe) {
  const Segmenter segmenter;
  Scan scan;
  EXPECT_TRUE(segmenter.Segment(scan).ids.empty());
  scan.points = {{0, 0, 0}, {999, 1, -3}, {NAN, 0, 0}};
  const Segmentation result = segmenter.Segment(scan);
  EXPECT_THAT(result.ids, testing::ElementsAre(0, testing::Gt(0), 0));
  EXPECT_THAT(result.confidences, testing::ElementsAre(0, testing::Gt(0.1F), 0));
}

TEST(Preprocessor, UnfamiliarScenesFallBackToGeometry) {
  EXPECT_TRUE(HasClasses(Thin(TownScan(At(30, 0)), Semantics::kNetwork)));
  for (const double roll_deg : {45, 180}) {
    const Scan tilted = TownScan(At(30, 0) * Exp(roll_deg * kDegree * Vector6d::Unit(3)));
    EXPECT_FALSE(HasClasses(Thin(tilted, Semantics::kNetwork))) << roll_deg;
  }
  World room;
  room.fixed.AddBox(At(0, 0, -1.2).cast<float>(), {12, 8, 3}, {});
  const Scan indoors =
      Simulator(room).Sweep(SmallLidar(), [](double) { return At(0, 0); }, 0, Random(1));
  EXPECT_FALSE(HasClasses(Thin(indoors, Semantics::kNetwork)));
}

TEST(Preprocessor, PeopleAreLeftOutAndVehiclesCountLess) {
  Scan scan;
  scan.points = {{5, 0, 0}, {10, 0, 0}, {15, 0, 0}};
  scan.labels = {30, 10, 50};
  const std::vector<Cell> cells = Thin(scan, Semantics::kLabels).cells[0];
  ASSERT_EQ(cells.size(), 2);
  EXPECT_EQ(cells[0].shape.mean.x(), 10);
  EXPECT_LT(cells[0].weight, cells[1].weight / 2);
}

TEST(Model, FaultsAreRefusedWithTheFileAndTheCause) {
  const Scratch scratch;
  const auto refusal = [&](const std::string& bytes, const std::string& cause) {
    EXPECT_THAT([&] { ReadModel(scratch.Write("m.bin", bytes)); }, ThrowsError("m.bin: " + cause));
  };
  Model model = Model::BuiltIn();
  std::string bytes = model.Serialize();
  EXPECT_LT(bytes.size(), 5000000);
  EXPECT_EQ(ReadModel(scratch.Write("m.bin", bytes)).Serialize(), bytes);
  refusal("", "is not a Cairn model");
  refusal(bytes.substr(0, 10), "the model is damaged");
  refusal(bytes.substr(0, 5000), "the model is damaged");
  bytes[8] = 9;
  refusal(bytes, "the model has version 9");
  model.layers[3].weights[0] = NAN;
  refusal(model.Serialize(), "the model is damaged: a weight");
  model.layers[2].shape.outputs += 16;
  refusal(model.Serialize(), "the model has another shape");
}

}  // namespace
}  // namespace cairn
