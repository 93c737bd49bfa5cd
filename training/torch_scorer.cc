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

  std::vector<float> Score(const NetworkInput& input) const override {
    const torch::NoGradGuard no_gradients;
    const torch::Tensor scores =
        network_.Forward(TorchInput({&input, 1}, network_.device())).cpu().contiguous();
    return {scores.data_ptr<float>(), scores.data_ptr<float>() + scores.numel()};
  }

 private:
  TorchNetwork network_;
};

}  // namespace
}  // namespace cairn

cairn::TorchScorer* CairnNewTorchScorer(const cairn::Model& model) {
  return new cairn::Scorer(model);
}
