#include "training/losses.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace cairn {

// The loss is the sum of the errors, each weighted by how much the IoU falls when its voxel joins
// those with greater errors. Binning the errors takes the place of sorting them.
torch::Tensor LovaszLoss(const torch::Tensor& probabilities, const torch::Tensor& labels,
                         const torch::Tensor& masses) {
  constexpr int kBins = 512;
  const torch::Tensor values = probabilities.detach().cpu().contiguous();
  const torch::Tensor cpu_labels = labels.cpu();
  const torch::Tensor cpu_masses = masses.cpu();
  torch::Tensor slopes = torch::zeros_like(values);
  const auto probability = values.accessor<float, 2>();
  const auto label = cpu_labels.accessor<int64_t, 1>();
  const auto mass = cpu_masses.accessor<float, 1>();
  auto slope = slopes.accessor<float, 2>();
  double offset = 0;
  int present = 0;
  for (int64_t c = 0; c < values.size(1); ++c) {
    const auto bin_of = [&](int64_t i) {
      const float error = label[i] == c ? 1 - probability[i][c] : probability[i][c];
      return std::clamp(static_cast<int>(error * kBins), 0, kBins - 1);
    };
    std::array<std::array<double, kBins>, 2> bins{};  // For other classes' voxels, and this one's.
    double hits = 0;
    for (int64_t i = 0; i < values.size(0); ++i) {
      bins[label[i] == c ? 1 : 0][bin_of(i)] += mass[i];
      hits += label[i] == c ? mass[i] : 0;
    }
    if (hits == 0) continue;
    ++present;
    double joint = hits;
    for (int bin = kBins - 1; bin >= 0; --bin) {  // Each bin's mass becomes its weight per mass.
      const double wider = joint + bins[0][bin];
      offset += bins[1][bin] / wider;
      bins[0][bin] = hits / (joint * wider);
      hits -= bins[1][bin];
      bins[1][bin] = -1 / wider;
      joint = wider;
    }
    for (int64_t i = 0; i < values.size(0); ++i) {
      slope[i][c] = mass[i] * static_cast<float>(bins[label[i] == c ? 1 : 0][bin_of(i)]);
    }
  }
  return ((probabilities * slopes.to(probabilities.device())).sum() + offset) /
         std::max(present, 1);
}

torch::Tensor SegmentationLoss(const torch::Tensor& scores, std::span<const uint32_t> sets,
                               const torch::Tensor& masses, const torch::Tensor& class_weights) {
  // Along the long side, LibTorch's softmax is vectorised.
  const torch::Tensor probabilities = scores.t().contiguous().softmax(0);
  const torch::Tensor values = probabilities.detach().cpu();
  torch::Tensor allowed = torch::zeros_like(values);
  const auto probability = values.accessor<float, 2>();
  auto is_allowed = allowed.accessor<float, 2>();
  std::vector<int64_t> likeliest(sets.size());
  for (int64_t i = 0; i < values.size(1); ++i) {
    int64_t& best = likeliest[i] = std::countr_zero(sets[i]);
    for (uint32_t left = sets[i]; left != 0; left &= left - 1) {
      const int c = std::countr_zero(left);
      is_allowed[c][i] = 1;
      if (probability[c][i] > probability[best][i]) best = c;
    }
  }
  const torch::Tensor labels = torch::tensor(likeliest).to(scores.device());
  const torch::Tensor weights = masses * class_weights.index_select(0, labels);
  const torch::Tensor logs = ((probabilities * allowed.to(scores.device())).sum(0) + 1e-20).log();
  return -(logs * weights).sum() / weights.sum() + LovaszLoss(probabilities.t(), labels, masses);
}

}  // namespace cairn
