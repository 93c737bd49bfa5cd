#include "descriptors/projection_histogram.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "descriptors/kernels.h"
#include "descriptors/peak.h"

namespace cairn {
namespace {

using Self = ProjectionHistogram;
constexpr float kPi = std::numbers::pi_v<float>;
constexpr int kBins = 2 * Landmark::kRangeM;
constexpr float kLowestCycles = 0.025F;  // Per metre: wavelengths run from 40 m down to 4 m.
constexpr float kCyclesStep = 0.016F;
constexpr int kHarmonics = 6;
constexpr int kRings = 8;
constexpr int kRingClasses = 4;  // Classes share these, which keeps the key's size fixed.
constexpr int kSpectrumKeySize = kHarmonics * Self::kRowSize;
static_assert(kSpectrumKeySize + kRings * kRingClasses * Landmark::kBands == Self::kKeySize);

// Rows of cosines, then rows of sines, over `size` samples. `cycles_of` is per sample.
template <class CyclesOf>
std::vector<float> Waves(int count, int size, const CyclesOf& cycles_of) {
  std::vector<float> waves(size_t{2} * count * size);
  for (int wave = 0; wave < count; ++wave) {
    for (int i = 0; i < size; ++i) {
      const float angle = 2 * kPi * cycles_of(wave) * static_cast<float>(i);
      waves[wave * size + i] = std::cos(angle);
      waves[(count + wave) * size + i] = std::sin(angle);
    }
  }
  return waves;
}

template <int kCount>
Eigen::Array<float, kCount, 1> Amplitudes(std::span<const float> signal,
                                          const std::vector<float>& waves) {
  Eigen::Array<float, kCount, 2> parts;
  kernels::Dots(signal, waves.data(), signal.size(), {parts.data(), size_t{2} * kCount});
  return parts.square().rowwise().sum().sqrt();
}

using Spectra = Eigen::Array<float, Self::kRowSize, Self::kDirections>;

Spectra Project(std::span<const Landmark> landmarks) {
  static const std::vector<float> kAxes =
      Waves(1, Self::kDirections, [](int) { return 0.5F / Self::kDirections; });
  static const std::vector<float> kWaves = Waves(Self::kFrequencies, kBins, [](int i) {
    return kLowestCycles + kCyclesStep * static_cast<float>(i);
  });
  using Axis = Eigen::Array<float, Self::kDirections, 1>;
  std::vector<float> counts(size_t{Landmark::kBands} * Self::kDirections * kBins, 0);
  for (const Landmark& landmark : landmarks) {
    const Eigen::Vector2f at = landmark.position();
    // Fades towards the rim, where a shift of the sensor changes what is seen.
    const float weight = 1 - at.squaredNorm() / (Landmark::kRangeM * Landmark::kRangeM);
    const Eigen::Array<int, Self::kDirections, 1> bins =
        (Axis::Map(kAxes.data()) * at.x() + Axis::Map(&kAxes[Self::kDirections]) * at.y() +
         Landmark::kRangeM)
            .max(0)
            .min(kBins - 1)
            .cast<int>();
    float* histograms = &counts[size_t{landmark.band} * Self::kDirections * kBins];
    for (int direction = 0; direction < Self::kDirections; ++direction) {
      histograms[direction * kBins + bins[direction]] += weight;
    }
  }
  Spectra spectra;
  for (int band = 0; band < Landmark::kBands; ++band) {
    for (int direction = 0; direction < Self::kDirections; ++direction) {
      spectra.block<Self::kFrequencies, 1>(band * Self::kFrequencies, direction) =
          Amplitudes<Self::kFrequencies>(
              {&counts[(band * Self::kDirections + direction) * kBins], kBins}, kWaves);
    }
  }
  return spectra.sqrt();  // Keeps one long wall from drowning the rest.
}

void MakeKey(const Spectra& spectra, std::span<const Landmark> landmarks, Self::Key& key) {
  static const std::vector<float> kWaves = Waves(kHarmonics, Self::kDirections, [](int i) {
    return static_cast<float>(i) / Self::kDirections;
  });
  Eigen::Map<Eigen::Matrix<float, kHarmonics, Self::kRowSize>> harmonics(key.data());
  for (int row = 0; row < Self::kRowSize; ++row) {
    const Eigen::Array<float, Self::kDirections, 1> around = spectra.row(row);
    harmonics.col(row) = Amplitudes<kHarmonics>({around.data(), Self::kDirections}, kWaves);
  }
  harmonics.row(0) *= 0.5F;  // The means are large, and alike everywhere.
  harmonics.reshaped().normalize();

  Eigen::Map<Eigen::Matrix<float, kRings, kRingClasses * Landmark::kBands>> rings(
      &key[kSpectrumKeySize]);
  rings.setZero();
  for (const Landmark& landmark : landmarks) {
    const auto ring = static_cast<int>(landmark.position().norm() * kRings / Landmark::kRangeM);
    auto classes =
        rings.row(std::min(ring, kRings - 1)).segment<kRingClasses>(landmark.band * kRingClasses);
    if (landmark.label == kAnyClass) {
      classes.array() += 1.F / kRingClasses;
    } else {
      classes[landmark.label % kRingClasses] += 1;
    }
  }
  rings = rings.cwiseSqrt();
  rings.reshaped().normalize();
  rings *= 0.7F;  // Rings change with a shift, so they count for half.
  Eigen::Vector<float, Self::kKeySize>::Map(key.data()).normalize();
}

}  // namespace

ProjectionHistogram::ProjectionHistogram(std::span<const Landmark> landmarks, Key& key) {
  Spectra spectra = Project(landmarks);
  MakeKey(spectra, landmarks, key);
  spectra.colwise() -= spectra.rowwise().mean().eval();
  spectra *= 127 / std::max(spectra.abs().maxCoeff(), 1e-6F);
  Eigen::Array<int8_t, kRowSize, kDirections>::Map(values_.data()) = spectra.cast<int8_t>();
  scale_ = 1 / std::max(spectra.matrix().norm(), 1.F);
}

ProjectionHistogram::Aligner::Aligner(const ProjectionHistogram& query) {
  for (int copy = 0; copy < 2; ++copy) {
    for (const int8_t value : query.values_) twice_.push_back(query.scale_ * value);
  }
}

std::array<Self::Rotation, 2> ProjectionHistogram::Aligner::Align(
    const ProjectionHistogram& other) const {
  std::array<float, size_t{kDirections} * kRowSize> values;
  std::copy(other.values_.begin(), other.values_.end(), values.begin());
  std::array<float, kDirections> likeness;
  kernels::Dots(values, twice_.data(), kRowSize, likeness);
  std::array<Rotation, 2> best = {{{-1, 0}, {-1, 0}}};
  for (int shift = 0; shift < kDirections; ++shift) {
    const std::optional<float> offset = PeakOffset(likeness, shift);
    if (!offset) continue;
    const Rotation rotation{likeness[shift] * other.scale_,
                            -(static_cast<float>(shift) + *offset) * kPi / kDirections};
    if (rotation.likeness > best[1].likeness) best[1] = rotation;
    if (best[1].likeness > best[0].likeness) std::swap(best[0], best[1]);
  }
  return best;
}

}  // namespace cairn
