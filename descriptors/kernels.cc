#include "descriptors/kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "descriptors/kernels.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void Dots(std::span<const float> vector, const float* rows, size_t stride, std::span<float> out) {
  constexpr size_t kRows = 6;  // Share each load of the vector, and hide the adders' latency.
  const hn::ScalableTag<float> tag;
  for (size_t first = 0; first < out.size(); first += kRows) {
    const float* row[kRows];
    hn::Vec<decltype(tag)> sums[kRows];
    for (size_t r = 0; r < kRows; ++r) {
      row[r] = rows + std::min(first + r, out.size() - 1) * stride;
      sums[r] = hn::Zero(tag);
    }
    size_t i = 0;
    for (; i + hn::Lanes(tag) <= vector.size(); i += hn::Lanes(tag)) {
      const auto values = hn::LoadU(tag, &vector[i]);
      for (size_t r = 0; r < kRows; ++r) {
        sums[r] = hn::MulAdd(values, hn::LoadU(tag, row[r] + i), sums[r]);
      }
    }
    float totals[kRows];
    for (size_t r = 0; r < kRows; ++r) totals[r] = hn::GetLane(hn::SumOfLanes(tag, sums[r]));
    for (; i < vector.size(); ++i) {
      for (size_t r = 0; r < kRows; ++r) totals[r] += vector[i] * row[r][i];
    }
    std::copy_n(totals, std::min(kRows, out.size() - first), &out[first]);
  }
}

void SumWindows(const uint8_t* image, size_t width, std::span<const uint32_t> starts,
                WindowSums& out) {
  constexpr size_t kRows = 8;  // Their sums stay in registers.
  const hn::CappedTag<uint16_t, kWindow> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  for (size_t top = 0; top < kWindow; top += kRows) {
    for (size_t left = 0; left < kWindow; left += hn::Lanes(wide)) {
      hn::Vec<decltype(wide)> sums[kRows];
      for (auto& sum : sums) sum = hn::Zero(wide);
      for (const uint32_t start : starts) {
        const uint8_t* corner = image + start + top * width + left;
        for (size_t r = 0; r < kRows; ++r) {
          sums[r] = hn::Add(sums[r], hn::PromoteTo(wide, hn::LoadU(narrow, corner + r * width)));
        }
      }
      for (size_t r = 0; r < kRows; ++r) {
        hn::StoreU(sums[r], wide, &out[(top + r) * kWindow + left]);
      }
    }
  }
}

}  // namespace cairn::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::kernels {

HWY_EXPORT(Dots);
HWY_EXPORT(SumWindows);

void Dots(std::span<const float> vector, const float* rows, size_t stride, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(Dots)(vector, rows, stride, out);
}

WindowSums SumWindows(const uint8_t* image, size_t width, std::span<const uint32_t> starts) {
  WindowSums sums;
  HWY_DYNAMIC_DISPATCH(SumWindows)(image, width, starts, sums);
  return sums;
}

}  // namespace cairn::kernels
#endif
