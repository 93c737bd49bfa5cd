#pragma once

#include <memory>
#include <vector>

#include "cairn/options.h"
#include "ndt/voxel_cloud.h"
#include "semantics/kernel_backend.h"
#include "semantics/torch_module.h"
#include "util/pool.h"

namespace cairn {

// Runs a model. Threads may share a Network; each brings its own Workspace.
class Network {
 public:
  // The memory of one pass, kept for the next.
  struct Workspace {
    NetworkInput input;
    KernelBackend::BufferPool buffers;
    std::vector<float> confidences;  // Per voxel: the probability of its label.
  };

  // For a caller without one. It goes back to the Network, which must outlive it.
  std::shared_ptr<Workspace> Borrow() const { return spare_.Borrow(); }
  void FreeMemory() { spare_.Clear(); }

  explicit Network(const Model& model, Inference inference = Inference::kNative);

  const ClassSet& classes() const { return classes_; }

  // Sets `cloud.labels` and `workspace.confidences`.
  void Segment(VoxelCloud& cloud, Workspace& workspace) const;

  // A column of the encoder's features for each sample of a level of `workspace.input.pyramid`.
  Eigen::MatrixXf Encode(const VoxelCloud& cloud, int level, Workspace& workspace) const;

 private:
  ClassSet classes_;
  std::vector<AlignedFloats> weights_;  // Rows padded for the kernels. None of a teacher.
  std::unique_ptr<TorchScorer> torch_;
  mutable Pool<Workspace> spare_;
};

}  // namespace cairn
