#pragma once

#include <torch/types.h>

#include <vector>

#include "semantics/model.h"
#include "training/torch_input.h"

namespace cairn {

// A model in LibTorch, for training and for inference on a GPU.
class TorchNetwork {
 public:
  TorchNetwork(const Model& model, torch::Device device);

  // A row of class scores for each voxel.
  torch::Tensor Forward(const TorchInput& input) const;

  // One tensor per layer, laid out as Layer::weights. Copies of the network share them.
  const std::vector<torch::Tensor>& weights() const { return weights_; }

  torch::Device device() const { return weights_.front().device(); }

  Model ToModel() const;

 private:
  ClassSet classes_;
  Architecture architecture_;
  std::vector<torch::Tensor> weights_;
};

}  // namespace cairn
