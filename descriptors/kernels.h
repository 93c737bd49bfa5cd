#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of place recognition, dispatched at run time to the processor's widest vectors.
namespace cairn::kernels {

// out[i] = vector . rows[i * stride ...]. Rows may overlap.
void Dots(std::span<const float> vector, const float* rows, size_t stride, std::span<float> out);

inline constexpr int kWindow = 16;
using WindowSums = std::array<uint16_t, size_t{kWindow} * kWindow>;

// Adds up the square windows of an image that start at each of `starts`.
WindowSums SumWindows(const uint8_t* image, size_t width, std::span<const uint32_t> starts);

}  // namespace cairn::kernels
