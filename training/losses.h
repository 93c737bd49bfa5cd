#pragma once

#include <torch/types.h>

namespace cairn {

// Class-balanced cross-entropy plus the Lovász-softmax loss (Berman, Triki and Blaschko, 2018),
// a smooth stand-in for one minus the mean IoU.
//   scores: voxels by classes      labels: a class per voxel      masses: a weight per voxel
torch::Tensor SegmentationLoss(const torch::Tensor& scores, const torch::Tensor& labels,
                               const torch::Tensor& masses, const torch::Tensor& class_weights);

// The second term alone, averaged over the classes in `labels`.
torch::Tensor LovaszLoss(const torch::Tensor& probabilities, const torch::Tensor& labels,
                         const torch::Tensor& masses);

}  // namespace cairn
