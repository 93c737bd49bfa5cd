#pragma once

#include <torch/types.h>

namespace cairn {

// Class-balanced cross-entropy plus the Lovász-softmax loss (Berman, Triki and Blaschko, 2018),
// a smooth stand-in for one minus the mean IoU.
// Where a voxel may have any class of a set, the first term takes the set's summed probability, and
// the second the likeliest of its classes.
//   scores: voxels by classes      masses: a weight per voxel
//   sets: per voxel, a bit for each class that it may have; none if it has no label
torch::Tensor SegmentationLoss(const torch::Tensor& scores, const torch::Tensor& sets,
                               const torch::Tensor& masses, const torch::Tensor& class_weights);

// The second term alone, averaged over the classes in `labels`.
torch::Tensor LovaszLoss(const torch::Tensor& probabilities, const torch::Tensor& labels,
                         const torch::Tensor& masses);

// How far the softened probabilities are from a teacher's (Hinton, Vinyals and Dean, 2015).
torch::Tensor DistillationLoss(const torch::Tensor& scores, const torch::Tensor& teacher_scores,
                               const torch::Tensor& masses, const torch::Tensor& class_weights);

}  // namespace cairn
