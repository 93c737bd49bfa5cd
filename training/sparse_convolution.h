#pragma once

#include <torch/types.h>

namespace cairn {

// For each of a TorchInput's cells, the samples in the 3x3x3 around it, x fastest. Where there is
// none, it holds the number of samples.
torch::Tensor SamplesAround(const torch::Tensor& cells);

// `weights` has x's columns as rows, for each of the 27 in turn. A GPU multiplies in 16 bits.
torch::Tensor SparseConvolution(const torch::Tensor& x, const torch::Tensor& around,
                                const torch::Tensor& weights);

}  // namespace cairn
