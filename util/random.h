#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace cairn {

// Seeded random numbers. The standard's distributions differ between its implementations; these
// depend on the engine alone, so a seed means the same everywhere.
class Random {
 public:
  // Each `stream` of a seed is a sequence of its own.
  explicit Random(uint64_t seed, uint64_t stream = 0)
      : engine_(seed * 0x9E3779B97F4A7C15 + stream) {}

  float Uniform(float low = 0, float high = 1) {
    return low + (high - low) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
  }
  float Around(float reach) { return Uniform(-reach, reach); }
  float Angle() { return Around(std::numbers::pi_v<float>); }
  bool Chance(float probability) { return Uniform() < probability; }
  size_t Below(size_t end) { return engine_() % end; }

  // Nearly normal: the sum of four uniform numbers.
  float Normal(float sigma) {
    const uint64_t bits = engine_();
    const auto sum = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48);
    return (static_cast<float>(sum) * 0x1p-16F - 2) * std::numbers::sqrt3_v<float> * sigma;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace cairn
