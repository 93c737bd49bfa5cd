#pragma once

#include <hwy/aligned_allocator.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "semantics/kernels.h"
#include "semantics/pointnet.h"

namespace cairn {

using AlignedFloats = hwy::AlignedFreeUniquePtr<float[]>;

// The PointNet backend that runs Cairn's own kernels. Operations are lazy: a chain of them runs on
// a few rows at a time, which stay in the cache, and only what is kept or grouped is stored whole.
class KernelBackend {
 public:
  struct Buffer {
    AlignedFloats data;
    size_t capacity = 0;
  };
  // A buffer is free while nothing else points to it.
  using BufferPool = std::vector<std::shared_ptr<Buffer>>;

  struct Values;
  using Tensor = std::shared_ptr<Values>;

  // Each layer's rows are padded to kernels::kWidthStep. Both must outlive the tensors.
  KernelBackend(std::span<const AlignedFloats> weights, BufferPool& buffers)
      : weights_(weights), buffers_(buffers) {}

  static Tensor Input(const std::vector<float>& values, size_t columns);
  Tensor Dense(std::initializer_list<Tensor> parts, size_t outputs, Activation activation);
  Tensor Max(const Tensor& x, const Groups& groups);
  Tensor Interpolate(const Tensor& x, const Groups& groups);
  Tensor Recentre(const Tensor& x, const Tensor& positions, float scale) const;
  Tensor Keep(const Tensor& x);

  // Computes a tensor tile by tile, on several threads. `take` gets each tile and its first row.
  static void ForEachTile(
      const Tensor& x,
      const std::function<void(kernels::Rows tile, size_t first, size_t rows)>& take);

 private:
  std::shared_ptr<Buffer> Allocate(size_t size);

  std::span<const AlignedFloats> weights_;
  BufferPool& buffers_;
  size_t next_layer_ = 0;
  const float* last_part_weights_ = nullptr;
};

}  // namespace cairn
