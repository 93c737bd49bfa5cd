#include "semantics/kernels.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "semantics/kernels.cc"
#include <hwy/foreach_target.h>  // Must come first.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, kWidthStep>;
using Vec = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr size_t kLanes = hn::MaxLanes(kTag);

// Calls body.operator()<n>(column) over a row, in strips of n vectors that fit the registers.
template <size_t kMost, class Body>
HWY_INLINE void ForEachStrip(size_t column, size_t width, const Body& body) {
  for (; column + kMost * kLanes <= width; column += kMost * kLanes) {
    body.template operator()<kMost>(column);
  }
  if constexpr (kMost > 1) ForEachStrip<kMost - 1>(column, width, body);
}

// Six rows by two vectors of sums fill AVX2's 16 registers; AVX-512 has room for four vectors.
constexpr size_t kTileRows = 6;
constexpr size_t kTileVectors = kLanes == 16 ? 4 : 2;

constexpr size_t kMostStretches = 6;

// Up to 64 inputs of a tile.
struct Stretch {
  std::array<const float*, kTileRows> rows;
  const float* weights;
  // A bit for each input that is not zero in all rows. After a ReLU many are, because neighbouring
  // samples look alike.
  uint64_t used;
};

HWY_INLINE uint64_t UsedInputs(const std::array<const float*, kTileRows>& rows, size_t count) {
  uint64_t used = ~uint64_t{0} >> (64 - count);
  for (size_t k = 0; k + kLanes <= count; k += kLanes) {
    Vec any = hn::Zero(kTag);
    for (const float* row : rows) any = hn::Or(any, hn::LoadU(kTag, row + k));
    uint64_t zeros = 0;
    hn::StoreMaskBits(kTag, hn::Eq(any, hn::Zero(kTag)), reinterpret_cast<uint8_t*>(&zeros));
    used &= ~(zeros << k);
  }
  return used;
}

struct DenseTile {
  template <size_t kVectors>
  HWY_INLINE void operator()(size_t column) const {
    Vec sums[kTileRows][kVectors];
    for (size_t r = 0; r < kTileRows; ++r) {
      const float* row = start.data + rows[r] * start.width + column;
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(kTag, row + v * kLanes);
    }
    const size_t width = out.width;
    for (const Stretch& stretch : stretches) {
      const auto input = stretch.rows;
      const float* weights = stretch.weights + column;
      for (uint64_t left = stretch.used; left != 0; left &= left - 1) {
        const size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
        Vec w[kVectors];
        for (size_t v = 0; v < kVectors; ++v)
          w[v] = hn::LoadU(kTag, weights + k * width + v * kLanes);
        for (size_t r = 0; r < kTileRows; ++r) {
          const Vec x = hn::Set(kTag, input[r][k]);
          for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(x, w[v], sums[r][v]);
        }
      }
    }
    const Vec least = hn::Set(kTag, floor);
    for (size_t r = 0; r < kTileRows; ++r) {
      float* row = out.data + rows[r] * out.width + column;
      for (size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(hn::Max(sums[r][v], least), kTag, row + v * kLanes);
      }
    }
  }

  std::span<const Stretch> stretches;
  Rows start;
  float floor;
  Target out;
  std::array<size_t, kTileRows> rows;
};

void Dense(const Rows& start, std::span<const Rows> parts, const float* weights, bool relu,
           const Target& out) {
  DenseTile tile{{}, start, relu ? 0 : hwy::LowestValue<float>(), out, {}};
  std::array<Stretch, kMostStretches> stretches;
  for (size_t row = 0; row < out.rows; row += kTileRows) {
    // A tile past the end repeats the last row.
    for (size_t r = 0; r < kTileRows; ++r) tile.rows[r] = std::min(row + r, out.rows - 1);
    size_t count = 0;
    const float* weight = weights;
    for (const Rows& part : parts) {
      for (size_t first = 0; first < part.width; first += 64) {
        Stretch& stretch = stretches.at(count++);
        const size_t inputs = std::min<size_t>(64, part.width - first);
        for (size_t r = 0; r < kTileRows; ++r)
          stretch.rows[r] = part.data + tile.rows[r] * part.width + first;
        stretch.weights = std::exchange(weight, weight + inputs * out.width);
        stretch.used = UsedInputs(stretch.rows, inputs);
      }
    }
    tile.stretches = {stretches.data(), count};
    ForEachStrip<kTileVectors>(0, out.width, tile);
  }
}

void Recentre(const float* input, const float* positions, float scale, const float* weights,
              const Target& out) {
  const auto [values, width, rows] = out;
  for (size_t row = 0; row < rows; ++row) {
    Vec position[3];
    for (size_t axis = 0; axis < 3; ++axis)
      position[axis] = hn::Set(kTag, scale * positions[3 * row + axis]);
    for (size_t column = 0; column < width; column += kLanes) {
      Vec value = hn::LoadU(kTag, input + row * width + column);
      for (size_t axis = 0; axis < 3; ++axis) {
        value =
            hn::NegMulAdd(position[axis], hn::LoadU(kTag, weights + axis * width + column), value);
      }
      hn::StoreU(value, kTag, values + row * width + column);
    }
  }
}

template <bool kWeighted>
struct GroupStrip {
  template <size_t kVectors>
  HWY_INLINE void operator()(size_t column) const {
    // Copies, because a vector's store may alias anything.
    const auto [values, width, rows] = out;
    const float* from = input + column;
    const float* weights = groups.weights.data();
    const int32_t* starts = &groups.first[first];
    const int32_t* members = groups.members.empty() ? nullptr : groups.members.data();
    for (size_t row = 0; row < rows; ++row) {
      Vec result[kVectors];
      for (Vec& value : result) value = hn::Set(kTag, kWeighted ? 0 : hwy::LowestValue<float>());
      for (int32_t i = starts[row]; i < starts[row + 1]; ++i) {
        const float* member = from + (members != nullptr ? members[i] : i - starts[0]) * width;
        for (size_t v = 0; v < kVectors; ++v) {
          const Vec value = hn::LoadU(kTag, member + v * kLanes);
          if constexpr (kWeighted) {
            result[v] = hn::MulAdd(hn::Set(kTag, weights[i]), value, result[v]);
          } else {
            result[v] = hn::Max(result[v], value);
          }
        }
      }
      for (size_t v = 0; v < kVectors; ++v) {
        hn::StoreU(result[v], kTag, values + row * width + column + v * kLanes);
      }
    }
  }

  const float* input;
  const Groups& groups;
  size_t first;
  Target out;
};

void Max(const float* input, const Groups& groups, size_t first, const Target& out) {
  ForEachStrip<6>(0, out.width, GroupStrip<false>{input, groups, first, out});
}

void Interpolate(const float* input, const Groups& groups, size_t first, const Target& out) {
  ForEachStrip<6>(0, out.width, GroupStrip<true>{input, groups, first, out});
}

// Each lane takes one row.
void Decide(const Rows& scores, size_t count, size_t classes, Label* labels, float* confidences) {
  const hn::RebindToSigned<Tag> index_tag;
  for (size_t row = 0; row < count; row += kLanes) {
    const size_t rows = std::min(kLanes, count - row);
    const auto offsets =
        hn::Mul(hn::Min(hn::Iota(index_tag, 0), hn::Set(index_tag, static_cast<int32_t>(rows - 1))),
                hn::Set(index_tag, static_cast<int32_t>(scores.width)));
    const float* first = scores.data + row * scores.width;
    Vec score[2 * kWidthStep];
    Vec top = hn::Set(kTag, hwy::LowestValue<float>());
    Vec best = hn::Zero(kTag);
    for (size_t c = 0; c < classes; ++c) {
      score[c] = hn::GatherIndex(kTag, first + c, offsets);
      best = hn::IfThenElse(hn::Gt(score[c], top), hn::Set(kTag, static_cast<float>(c)), best);
      top = hn::Max(top, score[c]);
    }
    Vec total = hn::Zero(kTag);
    for (size_t c = 0; c < classes; ++c) {
      const Vec gap = hn::Max(hn::Sub(score[c], top), hn::Set(kTag, -30.F));
      total = hn::Add(total, hn::Exp(kTag, gap));
    }
    float bests[kLanes];
    float shares[kLanes];
    hn::StoreU(best, kTag, bests);
    hn::StoreU(hn::Div(hn::Set(kTag, 1.F), total), kTag, shares);
    for (size_t lane = 0; lane < rows; ++lane) {
      labels[row + lane] = static_cast<Label>(bests[lane]);
      confidences[row + lane] = shares[lane];
    }
  }
}

}  // namespace cairn::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::kernels {

HWY_EXPORT(Dense);
HWY_EXPORT(Recentre);
HWY_EXPORT(Max);
HWY_EXPORT(Interpolate);
HWY_EXPORT(Decide);

void Dense(const Rows& start, std::span<const Rows> parts, const float* weights, bool relu,
           const Target& out) {
  HWY_DYNAMIC_DISPATCH(Dense)(start, parts, weights, relu, out);
}

void Recentre(const float* input, const float* positions, float scale, const float* weights,
              const Target& out) {
  HWY_DYNAMIC_DISPATCH(Recentre)(input, positions, scale, weights, out);
}

void Max(const float* input, const Groups& groups, size_t first, const Target& out) {
  HWY_DYNAMIC_DISPATCH(Max)(input, groups, first, out);
}

void Interpolate(const float* input, const Groups& groups, size_t first, const Target& out) {
  HWY_DYNAMIC_DISPATCH(Interpolate)(input, groups, first, out);
}

void Decide(const Rows& scores, size_t count, size_t classes, Label* labels, float* confidences) {
  HWY_DYNAMIC_DISPATCH(Decide)(scores, count, classes, labels, confidences);
}

}  // namespace cairn::kernels
#endif
