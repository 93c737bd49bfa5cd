#include <fmt/format.h>
#include <hwy/targets.h>

#include <nlohmann/json.hpp>

#include "cairn/segmenter.h"
#include "semantics/network.h"
#include "tests/support.h"
#include "training/augmentation.h"
#include "training/batches.h"
#include "training/initial_model.h"
#include "training/losses.h"
#include "training/semantic3d.h"
#include "training/sparse_convolution.h"
#include "training/torch_network.h"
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

// A patch of street that is small enough for a teacher on a CPU.
NetworkInput Patch(double x) {
  VoxelCloud cloud;
  cloud.Assign(TownScan(At(x, 0)), 0, 6);
  NetworkInput input;
  input.Assign(cloud);
  return input;
}

TEST(Batch, EachScanGetsTheScoresThatItHasAlone) {
  const std::array<NetworkInput, 2> scans = {Patch(20), Patch(50)};
  for (const Architecture architecture : {Architecture::kPointNet, Architecture::kTeacher}) {
    const TorchNetwork network(InitialModel(TwoClasses(), 1, architecture), torch::kCPU);
    const auto scores = [&](size_t first, size_t count) {
      return network.Forward(TorchInput(std::span(scans).subspan(first, count), torch::kCPU));
    };
    EXPECT_TRUE(scores(0, 2).allclose(torch::cat({scores(0, 1), scores(1, 1)}), 0, 1e-3));
  }
}

TEST(SparseConvolution, EqualsADenseOneAndSoDoItsGradients) {
  torch::manual_seed(1);
  const torch::Tensor filled = torch::rand({4, 5, 6}) < 0.5;
  constexpr int64_t kStride = TorchInput::kCellStride;
  const torch::Tensor cells =
      (filled.nonzero() * torch::tensor({kStride * kStride, kStride, int64_t{1}})).sum(1);
  const torch::Tensor x = torch::randn({cells.size(0), 2}).requires_grad_();
  const torch::Tensor weights = torch::randn({27L * 2, 3}).requires_grad_();
  const torch::Tensor slopes = torch::randn({cells.size(0), 3});
  const auto with_gradients = [&](const torch::Tensor& result) {
    x.mutable_grad().reset();
    weights.mutable_grad().reset();
    (result * slopes).sum().backward();
    return torch::cat({result.flatten(), x.grad().flatten(), weights.grad().flatten()});
  };
  const torch::Tensor grid = torch::zeros({4, 5, 6, 2}).index_put({filled}, x);
  const torch::Tensor dense =
      torch::conv3d(grid.permute({3, 0, 1, 2}).unsqueeze(0),
                    weights.view({3, 3, 3, 2, 3}).permute({4, 3, 0, 1, 2}), {}, 1, 1);
  const torch::Tensor expected = with_gradients(dense[0].permute({1, 2, 3, 0}).index({filled}));
  EXPECT_TRUE(with_gradients(SparseConvolution(x, SamplesAround(cells), weights))
                  .allclose(expected, 0, 1e-4));
}

TEST(Teacher, IsReadFromItsFileAndSegments) {
  const Model teacher =
      Model::Parse(InitialModel(TwoClasses(), 1, Architecture::kTeacher).Serialize());
  ASSERT_EQ(teacher.architecture, Architecture::kTeacher);
  VoxelCloud cloud;
  cloud.Assign(TownScan(At(20, 0)), 0, 6);
  const Network network(teacher);
  Network::Workspace workspace;
  network.Segment(cloud, workspace);
  const torch::Tensor scores =
      TorchNetwork(teacher, torch::kCPU).Forward(TorchInput({&workspace.input, 1}, torch::kCPU));
  EXPECT_TRUE(TensorView(workspace.confidences).allclose(scores.softmax(1).amax(1), 0, 2e-3));
  EXPECT_THAT([&] { network.Encode(cloud, 4, workspace); }, ThrowsError("not a teacher's"));
}

TEST(Loss, PullsTowardsTheTeacherAndLeavesOutWhatHasNoLabel) {
  const torch::Tensor scores = torch::tensor({{1.F, 0.F}, {0.F, 3.F}}).requires_grad_();
  const torch::Tensor ones = torch::ones({2});
  EXPECT_NEAR(DistillationLoss(scores, scores + 5, ones, ones).item<float>(), 0, 1e-6);
  SegmentationLoss(scores, torch::tensor({0b10, 0}), ones, ones).backward();
  EXPECT_GT(scores.grad()[0][0].item<float>(), 0);
  EXPECT_EQ(scores.grad()[1][0].item<float>(), 0);
  DistillationLoss(scores, torch::zeros({2, 2}), ones, ones).backward();
  EXPECT_LT(scores.grad()[1][0].item<float>(), 0);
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
  const auto loss = [](int predicted, int64_t set) {
    const torch::Tensor scores =
        20 * torch::one_hot(torch::tensor({predicted}), 3).to(torch::kFloat);
    return SegmentationLoss(scores, torch::tensor({set}), torch::ones({1}), torch::ones({3}))
        .item<float>();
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

TEST(Trainer, DrawsTheSameBatchesAheadAndNeedsATeacherOfItsClasses) {
  const Scratch scratch;
  const Dataset dataset = TownDataset(scratch / "data");
  Batches in_turn(dataset, {.batch = 2}, torch::kCPU, 0);
  Batches ahead(dataset, {.batch = 2}, torch::kCPU, 2);
  for (const int step : {0, 1, 7})
    EXPECT_TRUE(in_turn.Take(step).input.features[1].equal(ahead.Take(step).input.features[1]));
  EXPECT_THAT([&] { Trainer(dataset, InitialModel(TwoClasses(), 1), {}, Model::BuiltIn()); },
              ThrowsError("the teacher has other classes"));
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
