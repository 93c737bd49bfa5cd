#include "semantics/network.h"

#include <algorithm>

#include "cairn/error.h"

namespace cairn {

static_assert(ClassSet::kMaxClasses <= 2 * kernels::kWidthStep);

Network::Network(const Model& model, Inference inference) : classes_(model.classes) {
  const bool is_teacher = model.architecture == Architecture::kTeacher;
  if (inference == Inference::kLibTorch || is_teacher) torch_ = LoadTorchScorer(model);
  if (is_teacher) return;
  for (const Layer& layer : model.layers) {
    const size_t rows = layer.shape.inputs + 1;
    const size_t outputs = layer.shape.outputs;
    const size_t width = kernels::Padded(outputs);
    float* padded = weights_.emplace_back(hwy::AllocateAligned<float>(rows * width)).get();
    std::fill_n(padded, rows * width, 0.F);
    for (size_t row = 0; row < rows; ++row) {
      std::copy_n(&layer.weights[row * outputs], outputs, padded + row * width);
    }
  }
}

void Network::Segment(VoxelCloud& cloud, Workspace& workspace) const {
  workspace.confidences.resize(cloud.size());
  if (cloud.size() == 0) return;
  workspace.input.Assign(cloud);
  const auto decide = [&](kernels::Rows scores, size_t first, size_t rows) {
    kernels::Decide(scores, rows, classes_.size(), &cloud.labels[first],
                    &workspace.confidences[first]);
  };
  if (torch_) {
    const std::vector<float> scores = torch_->Score(workspace.input);
    decide({scores.data(), classes_.size()}, 0, cloud.size());
  } else {
    KernelBackend backend(weights_, workspace.buffers);
    KernelBackend::ForEachTile(
        PointNet(backend, workspace.input, static_cast<int>(classes_.size())), decide);
  }
}

Eigen::MatrixXf Network::Encode(const VoxelCloud& cloud, int level, Workspace& workspace) const {
  if (weights_.empty()) throw Error("netvlad needs the features of PointNet++, not a teacher's");
  if (cloud.size() == 0) return {kWidths[level], 0};
  workspace.input.Assign(cloud);
  Eigen::MatrixXf features(kWidths[level], workspace.input.pyramid[level].size());
  KernelBackend backend(weights_, workspace.buffers);
  KernelBackend::ForEachTile(PointNetEncoder(backend, workspace.input)[level],
                             [&](kernels::Rows tile, size_t first, size_t rows) {
                               for (size_t row = 0; row < rows; ++row) {
                                 std::copy_n(
                                     tile.data + row * tile.width, kWidths[level],
                                     features.col(static_cast<Eigen::Index>(first + row)).data());
                               }
                             });
  return features;
}

}  // namespace cairn
