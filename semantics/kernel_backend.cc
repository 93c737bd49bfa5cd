#include "semantics/kernel_backend.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace cairn {
namespace {

constexpr size_t kTileRows = 48;
constexpr size_t kTilesPerTask = 64;
constexpr size_t kMostParts = 3;

// A thread's memory for the tiles of one chain. A row has up to eight rows below it.
struct alignas(64) Scratch {
  std::array<float, 8 * kTileRows * 256> values;
};

// Rows are independent, so how they are shared among threads cannot change the result.
template <class Work>
void ForTiles(size_t rows, const Work& work) {
  const tbb::blocked_range<size_t> tiles(0, (rows + kTileRows - 1) / kTileRows, kTilesPerTask);
  tbb::parallel_for(tiles, [&](const tbb::blocked_range<size_t>& range) {
    thread_local const std::unique_ptr<Scratch> scratch = std::make_unique<Scratch>();
    for (size_t first = range.begin() * kTileRows; first < range.end() * kTileRows;
         first += kTileRows) {
      work(first, std::min(kTileRows, rows - first), scratch->values.data());
    }
  });
}

}  // namespace

struct KernelBackend::Values {
  // Writes the rows from `first` on, and may use the memory from `scratch` on.
  using Compute = std::function<void(size_t first, const kernels::Target& out, float* scratch)>;

  // Stored rows as they are; others are computed at `scratch`, which moves past them.
  kernels::Rows Tile(size_t first, size_t count, float*& scratch) const {
    if (!compute) return {stored + first * width, width};
    float* tile = std::exchange(scratch, scratch + count * width);
    compute(first, {tile, width, count}, scratch);
    return {tile, width};
  }

  size_t rows = 0;
  size_t width = 0;
  Compute compute;  // Empty once the values are stored.
  const float* stored = nullptr;
  std::shared_ptr<Buffer> buffer;
  // If it is an interpolation: of what, and how.
  Tensor coarse = {};
  const Groups* groups = nullptr;
};

namespace {

KernelBackend::Tensor Lazy(size_t rows, size_t width, KernelBackend::Values::Compute compute) {
  return std::make_shared<KernelBackend::Values>(
      KernelBackend::Values{rows, width, std::move(compute), nullptr, nullptr});
}

// An `addend` takes the place of the bias.
KernelBackend::Tensor ApplyLayer(const std::vector<KernelBackend::Tensor>& parts,
                                 const float* weights, size_t width, bool relu, const float* bias,
                                 const KernelBackend::Tensor& addend = nullptr) {
  return Lazy(
      parts.front()->rows, width, [=](size_t first, const kernels::Target& out, float* scratch) {
        std::array<kernels::Rows, kMostParts> tiles;
        for (size_t i = 0; i < parts.size(); ++i)
          tiles.at(i) = parts[i]->Tile(first, out.rows, scratch);
        kernels::Dense(addend ? addend->Tile(first, out.rows, scratch) : kernels::Rows{bias, 0},
                       {tiles.data(), parts.size()}, weights, relu, out);
      });
}

}  // namespace

KernelBackend::Tensor KernelBackend::Input(const std::vector<float>& values, size_t columns) {
  return std::make_shared<Values>(Values{values.size() / columns, columns, {}, values.data(), {}});
}

KernelBackend::Tensor KernelBackend::Dense(std::initializer_list<Tensor> parts, size_t outputs,
                                           Activation activation) {
  const float* weights = weights_[next_layer_++].get();
  const size_t width = kernels::Padded(outputs);
  last_part_weights_ = weights;
  for (const Tensor& part : std::span(parts).first(parts.size() - 1)) {
    last_part_weights_ += part->width * width;
  }
  const float* bias = last_part_weights_ + std::span(parts).back()->width * width;
  const bool relu = activation == Activation::kRelu;
  const Tensor& first = *parts.begin();
  if (!first->coarse) return ApplyLayer(parts, weights, width, relu, bias);
  // Interpolation is linear, so that part's weights can act before it, on far fewer rows.
  const Tensor addend =
      Interpolate(Keep(ApplyLayer({first->coarse}, weights, width, false, bias)), *first->groups);
  return ApplyLayer({parts.begin() + 1, parts.end()}, weights + first->width * width, width, relu,
                    nullptr, addend);
}

KernelBackend::Tensor KernelBackend::Max(const Tensor& x, const Groups& groups) {
  if (!groups.members.empty()) Keep(x);
  return Lazy(groups.size(), x->width,
              [x, &groups](size_t first, const kernels::Target& out, float* scratch) {
                const float* input = x->stored;
                if (groups.members.empty()) {
                  const int32_t start = groups.first[first];
                  input = x->Tile(start, groups.first[first + out.rows] - start, scratch).data;
                }
                kernels::Max(input, groups, first, out);
              });
}

// It must become the first of several parts of a Dense, which is where `x` is stored.
KernelBackend::Tensor KernelBackend::Interpolate(const Tensor& x, const Groups& groups) {
  Tensor result = Lazy(groups.size(), x->width,
                       [x, &groups](size_t first, const kernels::Target& out, float* /*scratch*/) {
                         kernels::Interpolate(x->stored, groups, first, out);
                       });
  result->coarse = x;
  result->groups = &groups;
  return result;
}

KernelBackend::Tensor KernelBackend::Recentre(const Tensor& x, const Tensor& positions,
                                              float scale) const {
  return Lazy(
      x->rows, x->width,
      [=, weights = last_part_weights_](size_t first, const kernels::Target& out, float* scratch) {
        const float* input = x->Tile(first, out.rows, scratch).data;
        kernels::Recentre(input, positions->Tile(first, out.rows, scratch).data, scale, weights,
                          out);
      });
}

KernelBackend::Tensor KernelBackend::Keep(const Tensor& x) {
  if (!x->compute) return x;
  x->buffer = Allocate(x->rows * x->width);
  float* values = x->buffer->data.get();
  ForTiles(x->rows, [&](size_t first, size_t rows, float* scratch) {
    x->compute(first, {values + first * x->width, x->width, rows}, scratch);
  });
  x->stored = values;
  x->compute = nullptr;  // This lets go of its inputs.
  return x;
}

void KernelBackend::ForEachTile(const Tensor& x,
                                const std::function<void(kernels::Rows, size_t, size_t)>& take) {
  ForTiles(x->rows, [&](size_t first, size_t rows, float* scratch) {
    take(x->Tile(first, rows, scratch), first, rows);
  });
}

// The smallest free buffer that fits; failing that, the largest free one grows.
std::shared_ptr<KernelBackend::Buffer> KernelBackend::Allocate(size_t size) {
  const auto rank = [size](const std::shared_ptr<Buffer>& buffer) {
    const bool fits = buffer->capacity >= size;
    return std::tuple(buffer.use_count() > 1, !fits, fits ? buffer->capacity : ~buffer->capacity);
  };
  auto best = std::min_element(buffers_.begin(), buffers_.end(),
                               [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  if (best == buffers_.end() || best->use_count() > 1) {
    best = buffers_.insert(buffers_.end(), std::make_shared<Buffer>());
  }
  Buffer& buffer = **best;
  if (buffer.capacity < size) {
    buffer = {};
    buffer = {hwy::AllocateAligned<float>(size * 3 / 2), size * 3 / 2};
    if (!buffer.data) throw std::bad_alloc();
  }
  return *best;
}

}  // namespace cairn
