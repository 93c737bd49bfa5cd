#include <fmt/format.h>
#include <hwy/targets.h>

#include <nlohmann/json.hpp>

#include "cairn/segmenter.h"
#include "tests/support.h"
#include "training/augmentation.h"
#include "training/initial_model.h"
#include "training/losses.h"
#include "training/semantic3d.h"
#include "training/trainer.h"

namespace cairn {
namespace {

const ClassSet& TwoClasses() {
  static const ClassSet kClasses({{"man-made terrain", Role::kGround, {40, 48, 72}},
                                  {"other", Role::kStructure, {50, 51, 70, 71, 10}}});
  return kClasses;
}

Dataset TownDataset(const Path& folder, const ClassSet& classes = TwoClasses()) {
  for (const int i : {0, 1}) WriteScan(folder, i, TownScan(At(20 + 30 * i, 0)));
  Dataset dataset{Targets(classes)};
  dataset.Add(FindSequences(folder));
  return dataset;
}

TEST(Inference, EqualsLibTorchOnEveryInstructionSet) {
  const Scan scan = TownScan(At(30, 0));
  Options options;
  options.inference = Inference::kLibTorch;
  const Segmentation expected = Segmenter(options).Segment(scan);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    const Segmentation native = Segmenter().Segment(scan);
    for (size_t i = 0; i < scan.points.size(); ++i) {
      ASSERT_NEAR(native.confidences[i], expected.confidences[i], 2e-3);
      ASSERT_TRUE(native.ids[i] == expected.ids[i] || native.confidences[i] < 0.502F);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Lovasz, IsOneMinusMeanIoUForHardLabels) {
  const torch::Tensor truth = torch::tensor({0, 0, 0, 1, 1});
  const torch::Tensor predicted =
      torch::one_hot(torch::tensor({0, 0, 1, 1, 1}), 3).to(torch::kFloat);
  const torch::Tensor masses = torch::tensor({1.F, 1.F, 2.F, 1.F, 0.F});
  EXPECT_NEAR(LovaszLoss(predicted, truth, masses).item<float>(), 1 - (2 / 4.0 + 1 / 3.0) / 2,
              1e-6);
}

TEST(Loss, ASetIsContentWithAnyOfItsClasses) {
  const auto loss = [](int predicted, uint32_t set) {
    const torch::Tensor scores =
        20 * torch::one_hot(torch::tensor({predicted}), 3).to(torch::kFloat);
    return SegmentationLoss(scores, {&set, 1}, torch::ones({1}), torch::ones({3})).item<float>();
  };
  EXPECT_LT(loss(0, 0b101), 1e-3);
  EXPECT_LT(loss(2, 0b101), 1e-3);
  EXPECT_GT(loss(1, 0b101), 10);
  EXPECT_GT(loss(2, 0b001), 10);
}

TEST(Targets, AnIdStandsForASetOnlyInItsOwnSequence) {
  const Scratch scratch;
  const ClassSet& classes = ClassSet::Default();
  Targets targets(classes);
  targets.ReadSets(scratch.Write("sets.yaml", "park: {70: [70, 71]}"));
  const auto members = [&](const std::string& sequence) {
    std::vector<uint16_t> ids = {70};
    targets.Relabel(sequence, ids);
    return targets.members().at(targets.all().LabelOf(ids[0]));
  };
  EXPECT_EQ(members("park"), 1U << classes.LabelOf(70) | 1U << classes.LabelOf(71));
  EXPECT_EQ(members("street"), 1U << classes.LabelOf(70));
  EXPECT_THAT([&] { targets.ReadSets(scratch.Write("bad.yaml", "park: {70: [70, 999]}")); },
              ThrowsError("no class has the id 999"));
}

TEST(Trainer, LearnsOtherClassesAndResumesExactly) {
  const Scratch scratch;
  const Dataset dataset = TownDataset(scratch / "data");
  const TrainingOptions options{.steps = 40, .learning_rate = 0.03, .threads = 1, .device = "cpu"};
  const Model start = InitialModel(TwoClasses(), 1);
  Trainer whole(dataset, start, options);
  while (whole.step() < 40) {
    if (whole.step() == 35) whole.SaveCheckpoint(scratch / "checkpoint");
    whole.Step();
  }
  EXPECT_LT(Validate(start, dataset)["unchanged"]["miou"], 0.6);
  EXPECT_GT(Validate(whole.model(), dataset)["unchanged"]["miou"], 0.85);

  Trainer resumed(dataset, start, options);
  resumed.LoadCheckpoint(scratch / "checkpoint");
  while (resumed.step() < 40) resumed.Step();
  EXPECT_TRUE(resumed.model().Serialize() == whole.model().Serialize());
  EXPECT_THAT([&] { resumed.LoadCheckpoint(scratch.Write("junk", "junk")); },
              ThrowsError("junk: is damaged"));
  const Dataset other = TownDataset(scratch / "other", ClassSet::Default());
  EXPECT_THAT(
      [&] { Trainer(other, Model::BuiltIn(), options).LoadCheckpoint(scratch / "checkpoint"); },
      ThrowsError("other classes"));
}

TEST(FineTuning, KeepsTheOutputsOfClassesThatItKnows) {
  const Model built_in = Model::BuiltIn();
  const Model adapted = AdaptModel(built_in, TwoClasses(), 1);
  EXPECT_EQ(adapted.layers[4].weights, built_in.layers[4].weights);
  EXPECT_EQ(adapted.layers.back().weights[2 * 5], built_in.layers.back().weights[9 * 5]);
  EXPECT_NE(adapted.layers.back().weights[2 * 5 + 1], built_in.layers.back().weights[9 * 5 + 1]);
}

TEST(Augmentation, GivesLabelledScansWithAndWithoutIntensity) {
  const Scratch scratch;
  const Dataset dataset = TownDataset(scratch / "data", ClassSet::Default());
  Random random(1);
  int lit = 0;
  for (int draw = 0; draw < 40; ++draw) {
    const Scan scan = DrawAugmented(dataset, 0.5F, random);
    ASSERT_EQ(scan.labels.size(), scan.points.size());
    ASSERT_TRUE(std::all_of(scan.points.begin(), scan.points.end(),
                            [](const auto& point) { return point.allFinite(); }));
    lit += scan.intensities.empty() ? 0 : 1;
  }
  EXPECT_THAT(lit, testing::AllOf(testing::Gt(10), testing::Lt(32)));
}

TEST(Semantic3d, IsCutIntoCentredBlocks) {
  const Scratch scratch;
  std::string points;
  std::string labels;
  for (int i = 0; i < 800; ++i) {
    points += fmt::format("{} 5200000.5 400 {} 1 2 3\r\n", 600000.05 + 0.1 * i, i - 2000);
    labels += i < 400 ? "1\r\n" : "5\r\n";
  }
  scratch.Write("in/a.labels", labels);
  const Path cloud = scratch.Write("in/a.txt", points);
  scratch.Write("in/unlabelled.txt", points);
  EXPECT_THAT(FindSemantic3d(scratch / "in"), testing::ElementsAre(cloud));
  CutIntoBlocks(cloud, scratch / "blocks");
  const Sequence blocks(scratch / "blocks", Sequence::Labels::kRead);
  ASSERT_EQ(blocks.size(), 2);
  const Scan second = blocks.ReadOrThrow(1);
  EXPECT_NEAR(second.points.back().x(), 19.95, 0.06);
  EXPECT_THAT(second.labels, testing::Each(5));
  EXPECT_EQ(second.intensities.back(), 799);
  scratch.Write("in/a.labels", "1\n");
  EXPECT_THAT([&] { CutIntoBlocks(cloud, scratch / "blocks"); },
              ThrowsError("a.labels: has fewer labels"));
}

}  // namespace
}  // namespace cairn
