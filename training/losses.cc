#include "training/losses.h"

namespace cairn {
namespace {

constexpr double kTiny = 1e-12;

// Classes by voxels: along the long side, LibTorch's softmax is vectorised.
torch::Tensor LogProbabilities(const torch::Tensor& scores) {
  return scores.t().contiguous().log_softmax(0);
}

torch::Tensor WeightedMean(const torch::Tensor& values, const torch::Tensor& weights) {
  return (values * weights).sum() / weights.sum().clamp_min(kTiny);
}

}  // namespace

// The loss is the sum of the errors, each weighted by how much the IoU falls when its voxel joins
// those with greater errors. Binning the errors takes the place of sorting them.
torch::Tensor LovaszLoss(const torch::Tensor& probabilities, const torch::Tensor& labels,
                         const torch::Tensor& masses) {
  constexpr int64_t kBins = 512;
  const int64_t classes = probabilities.size(1);
  const torch::Tensor each = torch::arange(classes, labels.options()).unsqueeze(1);
  const torch::Tensor own = labels == each;
  const torch::Tensor errors = (own.to(torch::kFloat) - probabilities.t()).abs();
  // For each class, the bins of the other classes' voxels and then of its own, worst first.
  const torch::Tensor bins =
      ((1 - errors.detach()) * kBins).to(torch::kInt64).clamp_(0, kBins - 1) +
      kBins * (2 * each + own);
  const torch::Tensor binned =
      torch::bincount(bins.reshape(-1), masses.repeat(classes), 2 * classes * kBins)
          .view({classes, 2, kBins});
  const torch::Tensor others = binned.select(1, 0);
  const torch::Tensor misses = binned.select(1, 1);
  const torch::Tensor totals = misses.sum(1, true);
  const torch::Tensor hits = totals - misses.cumsum(1) + misses;
  const torch::Tensor unions = totals + others.cumsum(1);
  const torch::Tensor slopes = torch::stack(
      {hits / ((unions - others) * unions).clamp_min(kTiny), 1 / unions.clamp_min(kTiny)}, 1);
  return (errors * (slopes.take(bins) * masses)).sum() / (totals > 0).sum().clamp_min(1);
}

torch::Tensor SegmentationLoss(const torch::Tensor& scores, const torch::Tensor& sets,
                               const torch::Tensor& masses, const torch::Tensor& class_weights) {
  const torch::Tensor probabilities = LogProbabilities(scores).exp();
  const torch::Tensor each = torch::arange(scores.size(1), sets.options()).unsqueeze(1);
  const torch::Tensor allowed = sets.bitwise_right_shift(each).bitwise_and_(1).to(torch::kFloat);
  const torch::Tensor labels = std::get<1>((probabilities.detach() + 2 * allowed).max(0));
  const torch::Tensor labelled = masses * (sets != 0);
  const torch::Tensor logs = ((probabilities * allowed).sum(0) + 1e-20).log();
  return LovaszLoss(probabilities.t(), labels, labelled) -
         WeightedMean(logs, labelled * class_weights.take(labels));
}

torch::Tensor DistillationLoss(const torch::Tensor& scores, const torch::Tensor& teacher_scores,
                               const torch::Tensor& masses, const torch::Tensor& class_weights) {
  constexpr double kTemperature = 2;
  const torch::Tensor taught = LogProbabilities(teacher_scores / kTemperature);
  const torch::Tensor divergences =
      (taught.exp() * (taught - LogProbabilities(scores / kTemperature))).sum(0);
  const torch::Tensor weights = masses * class_weights.take(std::get<1>(taught.max(0)));
  return kTemperature * kTemperature * WeightedMean(divergences, weights);
}

}  // namespace cairn
