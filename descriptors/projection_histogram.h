#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "descriptors/landmarks.h"

namespace cairn {

// Histograms of the landmarks' positions along each of many directions, kept as the amplitudes of
// their spectra. Those don't change when the sensor shifts, and only rotate when it turns.
class ProjectionHistogram {
 public:
  static constexpr int kDirections = 60;  // Over half a turn.
  static constexpr int kFrequencies = 16;
  static constexpr int kRowSize = Landmark::kBands * kFrequencies;
  static constexpr int kKeySize = 256;

  // Doesn't change when the sensor turns either. The dot product of two is their likeness.
  using Key = std::array<float, kKeySize>;

  struct Rotation {
    float likeness = 0;
    float yaw_rad = 0;  // Of the query in the other's frame, or half a turn more.
  };

  // Compares one histogram with many.
  class Aligner {
   public:
    explicit Aligner(const ProjectionHistogram& query);

    // The two best turns. Streets look alike at right angles too.
    std::array<Rotation, 2> Align(const ProjectionHistogram& other) const;

   private:
    std::vector<float> twice_;  // The rows twice over, so that each turn is one run of values.
  };

  ProjectionHistogram() = default;
  ProjectionHistogram(std::span<const Landmark> landmarks, Key& key);

 private:
  // A row per direction. Each column has zero mean, and the whole has unit length after `scale_`.
  std::array<int8_t, size_t{kDirections} * kRowSize> values_{};
  float scale_ = 0;
};

}  // namespace cairn
