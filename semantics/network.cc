#include "semantics/network.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "semantics/kernels.h"

namespace cairn {
namespace {

static_assert(ClassSet::kMaxClasses <= 2 * kernels::kWidthStep);

size_t Padded(size_t width) {
  return (width + kernels::kWidthStep - 1) / kernels::kWidthStep * kernels::kWidthStep;
}

// The PointNet backend that runs Cairn's own kernels.
class KernelBackend {
 public:
  using Buffer = Network::Workspace::Buffer;

  struct Tensor {
    kernels::Rows view;
    size_t rows = 0;
    std::shared_ptr<Buffer> buffer;  // Null for an input.
  };

  KernelBackend(std::span<const hwy::AlignedFreeUniquePtr<float[]>> weights,
                Network::Workspace& workspace)
      : weights_(weights), buffers_(workspace.buffers) {}

  static Tensor Input(const std::vector<float>& values, size_t columns) {
    return {{values.data(), columns}, values.size() / columns, nullptr};
  }

  Tensor Dense(std::initializer_list<Tensor> parts, size_t outputs, Activation activation) {
    const float* weights = weights_[next_layer_++].get();
    std::vector<kernels::Rows> views;
    size_t inputs = 0;
    for (const Tensor& part : parts) {
      views.push_back(part.view);
      last_part_weights_ = weights + inputs * Padded(outputs);
      inputs += part.view.width;
    }
    return Fill(Allocate(parts.begin()->rows, Padded(outputs)), [&](const kernels::Target& out) {
      kernels::Dense(views, weights, activation == Activation::kRelu, out);
    });
  }

  Tensor Max(const Tensor& x, const Groups& groups) {
    return Fill(Allocate(groups.size(), x.view.width),
                [&](const kernels::Target& out) { kernels::Max(x.view.data, groups, out); });
  }

  Tensor Interpolate(const Tensor& x, const Groups& groups) {
    return Fill(Allocate(groups.size(), x.view.width), [&](const kernels::Target& out) {
      kernels::Interpolate(x.view.data, groups, out);
    });
  }

  // In place.
  Tensor Recentre(const Tensor& x, const Tensor& positions, float scale) const {
    return Fill(x, [&](const kernels::Target& out) {
      kernels::Recentre(positions.view.data, scale, last_part_weights_, out);
    });
  }

  // Rows are independent, so how they are shared among threads cannot change the result.
  template <class Kernel>
  static Tensor Fill(const Tensor& x, const Kernel& kernel) {
    constexpr size_t kRowsPerTask = 3072;
    tbb::parallel_for(tbb::blocked_range<size_t>(0, x.rows, kRowsPerTask), [&](const auto& rows) {
      kernel({x.buffer->data.get(), x.view.width, rows.begin(), rows.end()});
    });
    return x;
  }

  Tensor Allocate(size_t rows, size_t width) {
    // The smallest free buffer that fits; failing that, the largest free one grows.
    const auto rank = [size = rows * width](const std::shared_ptr<Buffer>& buffer) {
      const bool fits = buffer->capacity >= size;
      return std::tuple(buffer.use_count() > 1, !fits, fits ? buffer->capacity : ~buffer->capacity);
    };
    auto free = std::ranges::min_element(buffers_, {}, rank);
    if (free == buffers_.end() || free->use_count() > 1) {
      free = buffers_.insert(buffers_.end(), std::make_shared<Buffer>());
    }
    Buffer& buffer = **free;
    if (buffer.capacity < rows * width) {
      buffer.capacity = rows * width * 9 / 8;
      buffer.data.reset();
      buffer.data = hwy::AllocateAligned<float>(buffer.capacity);
      if (!buffer.data) throw std::bad_alloc();
    }
    return {{buffer.data.get(), width}, rows, *free};
  }

 private:
  std::span<const hwy::AlignedFreeUniquePtr<float[]>> weights_;
  std::vector<std::shared_ptr<Buffer>>& buffers_;
  size_t next_layer_ = 0;
  const float* last_part_weights_ = nullptr;
};

}  // namespace

Network::Network(const Model& model, Inference inference) : classes_(model.classes) {
  if (inference == Inference::kLibTorch) torch_ = LoadTorchScorer(model);
  for (const Layer& layer : model.layers) {
    const size_t rows = layer.shape.inputs + 1;
    const size_t outputs = layer.shape.outputs;
    float* padded =
        weights_.emplace_back(hwy::AllocateAligned<float>(rows * Padded(outputs))).get();
    std::fill_n(padded, rows * Padded(outputs), 0.F);
    for (size_t row = 0; row < rows; ++row) {
      std::copy_n(&layer.weights[row * outputs], outputs, padded + row * Padded(outputs));
    }
  }
}

void Network::Segment(VoxelCloud& cloud, Workspace& workspace) const {
  workspace.confidences.resize(cloud.size());
  if (cloud.size() == 0) return;
  workspace.input.Assign(cloud);
  KernelBackend backend(weights_, workspace);
  KernelBackend::Tensor scores;
  if (torch_) {
    scores = backend.Allocate(cloud.size(), Padded(classes_.size()));
    torch_->Score(workspace.input, scores.buffer->data.get(), scores.view.width);
  } else {
    scores = PointNet(backend, workspace.input, static_cast<int>(classes_.size()));
  }
  KernelBackend::Fill(scores, [&](const kernels::Target& rows) {
    kernels::Decide(rows, classes_.size(), cloud.labels.data(), workspace.confidences.data());
  });
}

}  // namespace cairn
