#include "training/torch_network.h"

namespace cairn {
namespace {

template <class T>
torch::Tensor View(const std::vector<T>& values) {
  // LibTorch has no read-only tensors; nothing writes to these.
  return torch::from_blob(const_cast<T*>(values.data()), {std::ssize(values)},
                          torch::CppTypeToScalarType<T>::value);
}

// The PointNet backend that runs LibTorch's operations.
class TorchBackend {
 public:
  using Tensor = torch::Tensor;

  explicit TorchBackend(const std::vector<Tensor>& weights)
      : weights_(weights), device_(weights.front().device()) {}

  Tensor Input(const std::vector<float>& values, int columns) const {
    return View(values).view({-1, columns}).to(device_);
  }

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

  Tensor Max(const Tensor& x, const Groups& groups) const {
    constexpr int64_t kMaxMode = 2;
    const Tensor members =
        groups.members.empty() ? torch::arange(x.size(0), torch::kInt32) : View(groups.members);
    return Bag(x, members, groups, kMaxMode, {});
  }

  Tensor Interpolate(const Tensor& x, const Groups& groups) const {
    constexpr int64_t kSumMode = 0;
    return Bag(x, View(groups.members), groups, kSumMode, View(groups.weights).to(device_));
  }

  static Tensor Keep(const Tensor& x) { return x; }

  Tensor Recentre(const Tensor& x, const Tensor& positions, float scale) const {
    return torch::addmm(x, positions, last_part_weights_, 1, -scale);
  }

 private:
  Tensor Bag(const Tensor& x, const Tensor& members, const Groups& groups, int64_t mode,
             const Tensor& weights) const {
    const Tensor first = View(groups.first).slice(0, 0, -1);
    return std::get<0>(torch::embedding_bag(x, members.to(device_, torch::kInt64),
                                            first.to(device_, torch::kInt64), false, mode, false,
                                            weights));
  }

  const std::vector<Tensor>& weights_;
  torch::Device device_;
  size_t next_layer_ = 0;
  Tensor last_part_weights_;
};

}  // namespace

TorchNetwork::TorchNetwork(const Model& model, torch::Device device) : classes_(model.classes) {
  for (const Layer& layer : model.layers) {
    weights_.push_back(
        View(layer.weights).view({-1, layer.shape.outputs}).clone().to(device).requires_grad_());
  }
}

torch::Tensor TorchNetwork::Forward(const NetworkInput& input) const {
  TorchBackend backend(weights_);
  return PointNet(backend, input, static_cast<int>(classes_.size()));
}

Model TorchNetwork::ToModel() const {
  Model model{classes_, {}};
  for (const torch::Tensor& tensor : weights_) {
    const torch::Tensor layer = tensor.detach().cpu().contiguous();
    const float* values = layer.data_ptr<float>();
    model.layers.push_back({{static_cast<int>(layer.size(0)) - 1, static_cast<int>(layer.size(1))},
                            {values, values + layer.numel()}});
  }
  return model;
}

}  // namespace cairn
