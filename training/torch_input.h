#pragma once

#include <torch/types.h>

#include <array>
#include <span>
#include <vector>

#include "semantics/features.h"

namespace cairn {

// LibTorch has no read-only tensors; nothing may write to this one.
template <class T>
torch::Tensor TensorView(const std::vector<T>& values) {
  return torch::from_blob(const_cast<T*>(values.data()), {std::ssize(values)},
                          c10::CppTypeToScalarType<T>::value);
}

// A copy of the parts, end to end, on the device. It doesn't wait for the work that a GPU has
// queued.
torch::Tensor JoinOn(torch::Device device, torch::TensorList parts);

struct TorchGroups {
  torch::Tensor first;  // Without the end.
  torch::Tensor members;
  torch::Tensor weights;
};

// The NetworkInputs of several scans as one, in which no sample has a neighbour of another scan.
struct TorchInput {
  // Of a voxel's cell: the stride of y, and that of z, and that of the scan, is this times the
  // last.
  static constexpr int64_t kCellStride = 2 << VoxelCloud::kAxisBits;

  struct Level {
    TorchGroups children;
    TorchGroups neighbours;
    TorchGroups coarser;
    torch::Tensor cells;
  };

  TorchInput() = default;
  TorchInput(std::span<const NetworkInput> scans, torch::Device device);

  std::array<Level, Pyramid::kLevels> pyramid;
  std::array<torch::Tensor, Pyramid::kLevels> positions;
  std::array<torch::Tensor, Pyramid::kLevels> features;
};

}  // namespace cairn
