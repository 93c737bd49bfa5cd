#include "training/torch_input.h"

namespace cairn {
namespace {

// The groups of `level`, whose members are samples of `from_level`.
TorchGroups JoinGroups(std::span<const NetworkInput> scans, int level,
                       Groups Pyramid::Level::* which, int from_level, torch::Device device) {
  std::vector<torch::Tensor> first;
  std::vector<torch::Tensor> members;
  std::vector<torch::Tensor> weights;
  int64_t members_before = 0;
  int64_t samples_before = 0;
  for (const NetworkInput& scan : scans) {
    const Groups& groups = scan.pyramid[level].*which;
    const auto samples = static_cast<int64_t>(scan.pyramid[from_level].size());
    first.push_back(TensorView(groups.first).slice(0, 0, -1) + members_before);
    members.push_back(samples_before + (groups.members.empty()
                                            ? torch::arange(samples, torch::kInt32)
                                            : TensorView(groups.members)));
    if (!groups.weights.empty()) weights.push_back(TensorView(groups.weights));
    members_before += members.back().size(0);
    samples_before += samples;
  }
  return {JoinOn(device, first).to(torch::kInt64), JoinOn(device, members).to(torch::kInt64),
          weights.empty() ? torch::Tensor() : JoinOn(device, weights)};
}

}  // namespace

torch::Tensor JoinOn(torch::Device device, torch::TensorList parts) {
  int64_t size = 0;
  for (const torch::Tensor& part : parts) size += part.size(0);
  torch::Tensor joined = torch::empty({size}, parts[0].options().pinned_memory(device.is_cuda()));
  return torch::cat_out(joined, parts).to(device, /*non_blocking=*/true);
}

TorchInput::TorchInput(std::span<const NetworkInput> scans, torch::Device device) {
  for (int l = 0; l < Pyramid::kLevels; ++l) {
    std::vector<torch::Tensor> all_positions;
    std::vector<torch::Tensor> all_features;
    std::vector<int64_t> cells;
    for (int64_t scan = 0; scan < std::ssize(scans); ++scan) {
      all_positions.push_back(TensorView(scans[scan].positions[l]));
      all_features.push_back(TensorView(scans[scan].features[l]));
      for (const uint64_t key : scans[scan].pyramid[l].keys) {
        const Eigen::Vector3i at = MortonIndex(key);
        cells.push_back(at.x() +
                        kCellStride * (at.y() + kCellStride * (at.z() + kCellStride * scan)));
      }
    }
    positions[l] = JoinOn(device, all_positions);
    features[l] = JoinOn(device, all_features);
    Level& level = pyramid[l];
    level.cells = JoinOn(device, {TensorView(cells)});
    if (l > 0) {
      level.children = JoinGroups(scans, l, &Pyramid::Level::children, l - 1, device);
      level.neighbours = JoinGroups(scans, l, &Pyramid::Level::neighbours, l, device);
    }
    if (l + 1 < Pyramid::kLevels) {
      level.coarser = JoinGroups(scans, l, &Pyramid::Level::coarser, l + 1, device);
    }
  }
}

}  // namespace cairn
