#pragma once

#include <torch/types.h>

#include <algorithm>
#include <vector>

namespace cairn {

// Of the peak learning rate: a short warm-up, then a straight line to zero.
inline double ShareOfRate(int step, int steps) {
  const double done = (step + 0.5) / steps;
  return std::min(done / 0.02, 1 - done);
}

// Muon: momentum, with each layer's step made orthogonal. It trains a network without
// normalisation layers quickly, so inference has none to pay for.
class Optimizer {
 public:
  explicit Optimizer(std::vector<torch::Tensor> weights);

  // Uses the gradients and clears them.
  void Step(double rate);

  // All of its state, for checkpoints.
  const std::vector<torch::Tensor>& momenta() const { return momenta_; }

 private:
  std::vector<torch::Tensor> weights_;
  std::vector<torch::Tensor> momenta_;
};

}  // namespace cairn
