#include "io/bin_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace cairn {
namespace {

// Bits that were never float32 have any exponent, and x and y are never so nearly zero.
bool HasWildExponents(const std::vector<float>& values, size_t floats_per_point) {
  size_t wild = 0;
  for (size_t i = 0; i < values.size(); ++i)
    wild += i % floats_per_point < 2 && values[i] != 0 && std::abs(values[i]) < 1e-15F ? 1 : 0;
  return 8 * wild > values.size() / floats_per_point;
}

// Values that lie a whole point apart are the most alike.
double Unlikeness(const std::vector<float>& values, size_t step) {
  double sum = 0;
  for (size_t i = step; i < values.size(); ++i) {
    const float change = std::abs(values[i] - values[i - step]);
    sum += std::isnan(change) ? 0 : std::min(change, 1.F);
  }
  return sum;
}

}  // namespace

std::optional<std::string> LayoutFault(const Path& path, size_t floats_per_point) {
  constexpr size_t kLeastValues = 1000;
  constexpr double kClearly = 0.7;
  std::vector<float> values(1 << 14);
  const auto size = static_cast<std::streamsize>(values.size() * sizeof(float));
  values.resize(OpenFile(path).read(reinterpret_cast<char*>(values.data()), size).gcount() /
                sizeof(float));
  if (values.size() < kLeastValues) return std::nullopt;
  if (HasWildExponents(values, floats_per_point)) return "don't hold little-endian float32";
  // Twice the expected step says nothing: some lidars' beams fire in pairs.
  size_t best = floats_per_point;
  double least = kClearly * Unlikeness(values, best);
  for (const size_t step : {1, 3, 4, 5, 6, 7}) {
    const double own = Unlikeness(values, step);
    if (own < least) best = step;
    least = std::min(least, own);
  }
  if (best == floats_per_point) return std::nullopt;
  if (best == 1) return "seem to hold one coordinate after another, and not one point";
  if (Unlikeness(values, 8) < kClearly * least) best = 8;
  return fmt::format("seem to have {} float32 for each point", best);
}

}  // namespace cairn
