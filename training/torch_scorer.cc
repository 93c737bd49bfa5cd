// The module that semantics/torch_module.h loads.

#include <torch/cuda.h>
#include <torch/utils.h>

#include "semantics/torch_module.h"
#include "training/torch_network.h"

namespace cairn {
namespace {

class Scorer : public TorchScorer {
 public:
  explicit Scorer(const Model& model)
      : network_(model, torch::cuda::is_available() ? torch::kCUDA : torch::kCPU) {}

  void Score(const NetworkInput& input, float* scores, size_t width) const override {
    const torch::NoGradGuard no_gradients;
    const torch::Tensor result = network_.Forward(input);
    torch::from_blob(scores, result.sizes(), {static_cast<int64_t>(width), 1}).copy_(result);
  }

 private:
  TorchNetwork network_;
};

}  // namespace
}  // namespace cairn

cairn::TorchScorer* CairnNewTorchScorer(const cairn::Model& model) {
  return new cairn::Scorer(model);
}
