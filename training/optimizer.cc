#include "training/optimizer.h"

#include <torch/utils.h>

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr double kMomentum = 0.9;
constexpr double kWeightDecay = 0.03;

// Newton-Schulz steps that bring every singular value near to 1. The coefficients are those of
// Jordan and others (2024).
torch::Tensor Orthogonalize(const torch::Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return Orthogonalize(matrix.t()).t();
  torch::Tensor x = matrix / (matrix.norm() + 1e-12);
  for (int step = 0; step < 5; ++step) {
    const torch::Tensor gram = x.mm(x.t());
    x = torch::addmm(x, torch::addmm(gram, gram, gram, -4.7750, 2.0315), x, 3.4445);
  }
  return x;
}

}  // namespace

Optimizer::Optimizer(std::vector<torch::Tensor> weights) : weights_(std::move(weights)) {
  for (const torch::Tensor& layer : weights_) momenta_.push_back(torch::zeros_like(layer));
}

void Optimizer::Step(double rate) {
  const torch::NoGradGuard no_gradients;
  for (size_t i = 0; i < weights_.size(); ++i) {
    torch::Tensor& gradient = weights_[i].mutable_grad();
    if (!gradient.defined()) continue;
    momenta_[i].mul_(kMomentum).add_(gradient);
    const torch::Tensor direction = Orthogonalize(gradient.add(momenta_[i], kMomentum));
    weights_[i].mul_(1 - rate * kWeightDecay).sub_(direction, rate);
    gradient.reset();
  }
}

}  // namespace cairn
