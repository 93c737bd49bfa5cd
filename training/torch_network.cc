#include "training/torch_network.h"

#include "semantics/teacher.h"
#include "training/sparse_convolution.h"

namespace cairn {
namespace {

// The backend that runs LibTorch's operations.
class TorchBackend {
 public:
  using Tensor = torch::Tensor;

  TorchBackend(const std::vector<Tensor>& weights, const TorchInput& input)
      : weights_(weights), input_(input) {}

  static Tensor Input(const Tensor& values, int columns) { return values.view({-1, columns}); }

  Tensor Dense(std::initializer_list<Tensor> parts, int /*outputs*/, Activation activation) {
    const Tensor& layer = weights_[next_layer_++];
    Tensor result;
    int64_t row = 0;
    for (const Tensor& part : parts) {
      last_part_weights_ = layer.narrow(0, row, part.size(1));
      result = row == 0 ? torch::addmm(layer.select(0, -1), part, last_part_weights_)
                        : result.addmm_(part, last_part_weights_);
      row += part.size(1);
    }
    return activation == Activation::kRelu ? result.relu_() : result;
  }

  static Tensor Max(const Tensor& x, const TorchGroups& groups) {
    constexpr int64_t kMaxMode = 2;
    return Bag(x, groups, kMaxMode);
  }

  static Tensor Interpolate(const Tensor& x, const TorchGroups& groups) {
    constexpr int64_t kSumMode = 0;
    return Bag(x, groups, kSumMode);
  }

  static Tensor Keep(const Tensor& x) { return x; }

  Tensor Recentre(const Tensor& x, const Tensor& positions, float scale) const {
    return torch::addmm(x, positions, last_part_weights_, 1, -scale);
  }

  Tensor Convolve(const Tensor& x, int level, int /*outputs*/) {
    if (!around_[level].defined()) around_[level] = SamplesAround(input_.pyramid[level].cells);
    const Tensor& layer = weights_[next_layer_++];
    return (SparseConvolution(x, around_[level], layer.slice(0, 0, -1)) + layer.select(0, -1))
        .relu_();
  }

  static Tensor Normalize(const Tensor& x) { return torch::layer_norm(x, {x.size(1)}); }
  static Tensor Add(const Tensor& x, const Tensor& y) { return x + y; }
  static Tensor Within(const Tensor& positions, int voxels) {
    return positions.remainder(voxels) * (2.0 / voxels) - 1;
  }

 private:
  static Tensor Bag(const Tensor& x, const TorchGroups& groups, int64_t mode) {
    return std::get<0>(
        torch::embedding_bag(x, groups.members, groups.first, false, mode, false, groups.weights));
  }

  const std::vector<Tensor>& weights_;
  const TorchInput& input_;
  std::array<Tensor, Pyramid::kLevels> around_;
  size_t next_layer_ = 0;
  Tensor last_part_weights_;
};

}  // namespace

TorchNetwork::TorchNetwork(const Model& model, torch::Device device)
    : classes_(model.classes), architecture_(model.architecture) {
  for (const Layer& layer : model.layers) {
    weights_.push_back(TensorView(layer.weights)
                           .view({-1, layer.shape.outputs})
                           .clone()
                           .to(device)
                           .requires_grad_());
  }
}

torch::Tensor TorchNetwork::Forward(const TorchInput& input) const {
  TorchBackend backend(weights_, input);
  const auto classes = static_cast<int>(classes_.size());
  return architecture_ == Architecture::kTeacher ? Teacher(backend, input, classes)
                                                 : PointNet(backend, input, classes);
}

Model TorchNetwork::ToModel() const {
  Model model{classes_, {}, architecture_};
  for (const torch::Tensor& tensor : weights_) {
    const torch::Tensor layer = tensor.detach().cpu().contiguous();
    const float* values = layer.data_ptr<float>();
    model.layers.push_back({{static_cast<int>(layer.size(0)) - 1, static_cast<int>(layer.size(1))},
                            {values, values + layer.numel()}});
  }
  return model;
}

}  // namespace cairn
