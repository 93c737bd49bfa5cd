#pragma once

#include <torch/types.h>

#include <span>
#include <string>
#include <vector>

#include "camera/depth_view.h"

namespace cairn {

// A conditional variational auto-encoder of depth, after CodeSLAM (Bloesch and others, 2018) and
// DeepFactors (Czarnowski and others, 2020). A feature pyramid reads the image, and the decoder is
// linear in the code.
class DepthNetwork {
 public:
  static constexpr size_t kMaxFileBytes = size_t{16} << 20;

  // Untrained.
  explicit DepthNetwork(uint64_t seed);
  static DepthNetwork BuiltIn();
  // Throws if the bytes are damaged, or of another network.
  static DepthNetwork Parse(std::string_view bytes);
  std::string Serialize() const;

  DepthBasis Predict(const DepthView& view) const;

  // The rest is for training. Tensors are batches of channels of pixels.

  // Colours, and each pixel's ray, which tells the network the camera's intrinsics.
  static torch::Tensor InputOf(std::span<const DepthView> views);

  struct Condition {
    torch::Tensor mean;        // The log depth with a zero code.
    torch::Tensor log_spread;  // As DepthBasis has it.
    torch::Tensor gates;       // Through which the code acts on each pixel.
  };
  Condition Read(const torch::Tensor& input) const;

  // The mean and the log standard deviation of the code, side by side. `errors` are the measured
  // log depths less the mean, and zero where `is_measured` is.
  torch::Tensor Encode(const Condition& condition, const torch::Tensor& errors,
                       const torch::Tensor& is_measured) const;
  // What codes add to the mean.
  torch::Tensor Decode(const Condition& condition, const torch::Tensor& codes) const;

  // A matrix for each layer: a row for each output, which ends in its bias.
  const std::vector<torch::Tensor>& weights() const { return weights_; }

 private:
  torch::Tensor Convolve(size_t layer, const torch::Tensor& x) const;
  torch::Tensor Dense(size_t layer, const torch::Tensor& x) const;

  std::vector<torch::Tensor> weights_;
};

}  // namespace cairn
