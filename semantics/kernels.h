#pragma once

#include <cstddef>
#include <span>

#include "semantics/pyramid.h"

// The network's arithmetic, dispatched at run time to the widest vectors of the processor.
namespace cairn::kernels {

// The width of every result is a multiple of this, so that no kernel has a partial vector.
inline constexpr size_t kWidthStep = 16;

// A row-major matrix that is read.
struct Rows {
  const float* data = nullptr;
  size_t width = 0;
};

// The rows [begin, end) of a row-major matrix that is written.
struct Target {
  float* data = nullptr;
  size_t width = 0;
  size_t begin = 0;
  size_t end = 0;
};

// out = [parts..., 1] * weights, with negative values set to zero if `relu`.
void Dense(std::span<const Rows> parts, const float* weights, bool relu, const Target& out);

// out -= scale * positions * weights, where both have three coordinates.
void Recentre(const float* positions, float scale, const float* weights, const Target& out);

// Each row of `out` becomes the maximum, or the weighted sum, of its group's rows of `input`.
void Max(const float* input, const Groups& groups, const Target& out);
void Interpolate(const float* input, const Groups& groups, const Target& out);

// For each row of scores, the best of the first `classes` and its softmax probability.
void Decide(const Target& scores, size_t classes, Label* labels, float* confidences);

}  // namespace cairn::kernels
