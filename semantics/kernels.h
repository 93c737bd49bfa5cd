#pragma once

#include <cstddef>
#include <span>

#include "semantics/pyramid.h"

// The network's arithmetic, dispatched at run time to the widest vectors of the processor.
namespace cairn::kernels {

// The width of every result is a multiple of this, so that no kernel has a partial vector.
inline constexpr size_t kWidthStep = 16;

inline size_t Padded(size_t width) { return (width + kWidthStep - 1) / kWidthStep * kWidthStep; }

// A row-major matrix that is read.
struct Rows {
  const float* data = nullptr;
  size_t width = 0;
};

// A row-major matrix that is written.
struct Target {
  float* data = nullptr;
  size_t width = 0;
  size_t rows = 0;
};

// out = start + [parts...] * weights, with negative values set to zero if `relu`. A bias is a
// `start` of width zero. There may be three parts of up to 128 columns.
void Dense(const Rows& start, std::span<const Rows> parts, const float* weights, bool relu,
           const Target& out);

// out = input - scale * positions * weights, where both have three coordinates.
void Recentre(const float* input, const float* positions, float scale, const float* weights,
              const Target& out);

// Each row of `out` becomes the maximum, or the weighted sum, of its group's rows of `input`. The
// groups start at `first`. For groups without members, `input` starts at the first one's rows.
void Max(const float* input, const Groups& groups, size_t first, const Target& out);
void Interpolate(const float* input, const Groups& groups, size_t first, const Target& out);

// For each row of scores, the best of the first `classes` and its softmax probability.
void Decide(const Rows& scores, size_t count, size_t classes, Label* labels, float* confidences);

}  // namespace cairn::kernels
