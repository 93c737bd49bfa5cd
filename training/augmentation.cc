#include "training/augmentation.h"

#include <tsl/robin_map.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "geometry/voxel_key.h"

namespace cairn {
namespace {

using Eigen::Vector3f;

constexpr float kPi = std::numbers::pi_v<float>;
constexpr float kDegree = kPi / 180;
constexpr float kBeamGap = 0.42F * kDegree;  // That of 64 beams.
constexpr float kGroundM = -1.75F;

void Append(Scan& to, const Vector3f& point, float intensity, uint16_t id) {
  to.points.push_back(point);
  to.intensities.push_back(intensity);
  to.labels.push_back(id);
}

template <class Predicate>
void KeepIf(Scan& scan, const Predicate& keep) {
  size_t kept = 0;
  for (size_t i = 0; i < scan.points.size(); ++i) {
    if (!keep(scan.points[i])) continue;
    scan.points[kept] = scan.points[i];
    scan.intensities[kept] = scan.intensities[i];
    scan.labels[kept++] = scan.labels[i];
  }
  scan.points.resize(kept);
  scan.intensities.resize(kept);
  scan.labels.resize(kept);
  scan.point_times_s.clear();
}

float Elevation(const Vector3f& point) { return std::atan2(point.z(), point.head<2>().norm()); }

// The median height of the ground, which tells how high the sensor is.
std::optional<float> GroundHeight(const Scan& scan, const ClassSet& classes) {
  constexpr size_t kSamples = 500;
  std::vector<float> heights;
  for (size_t i = 0; i < scan.points.size(); i += scan.points.size() / kSamples + 1) {
    if (classes.Is(classes.LabelOf(scan.labels[i]), Role::kGround) && scan.points[i].allFinite()) {
      heights.push_back(scan.points[i].z());
    }
  }
  if (heights.empty()) return {};
  const auto middle = heights.begin() + std::ssize(heights) / 2;
  std::nth_element(heights.begin(), middle, heights.end());
  return *middle;
}

// Copies a random sector of `from`, `width` wide and mirrored half the time, to face `heading`.
// `shift_of(label)` says where a class goes from there, if it is copied at all. Whatever the
// sensor, the copy's ground and brightness are those of one on a car.
template <class ShiftOf>
void CopySector(const Scan& from, const ClassSet& classes, float heading, float width,
                const ShiftOf& shift_of, Random& random, Scan& to) {
  constexpr float kMeanIntensity = 0.28F;
  if (from.points.empty()) return;
  const float mirror = random.Chance(0.5F) ? -1 : 1;
  const Vector3f& seen = from.points[random.Below(from.points.size())];
  const float source = std::atan2(seen.y(), seen.x());
  const Eigen::Affine3f move =
      Eigen::Translation3f(0, 0, kGroundM - GroundHeight(from, classes).value_or(kGroundM)) *
      Eigen::AngleAxisf(heading, Vector3f::UnitZ()) * Eigen::Scaling(1.F, mirror, 1.F) *
      Eigen::AngleAxisf(-source, Vector3f::UnitZ());
  const Eigen::Vector2f middle(std::cos(source), std::sin(source));
  const float least_cosine = std::cos(width / 2);
  const float mean = Eigen::ArrayXf::Map(from.intensities.data(), std::ssize(from.points)).mean();
  // Materials differ from street to street, so each class gets a brightness of its own.
  std::array<float, 256> gains{};
  for (float& gain : gains)
    gain = mean > 0 ? kMeanIntensity / mean * std::exp(random.Normal(0.1F)) : 0;
  for (size_t i = 0; i < from.points.size(); ++i) {
    const Vector3f& point = from.points[i];
    if (!(point.head<2>().dot(middle) > least_cosine * point.head<2>().norm())) continue;
    const Label label = classes.LabelOf(from.labels[i]);
    if (const std::optional<Vector3f> shift = shift_of(label)) {
      Append(to, move * point + *shift, from.intensities[i] * gains[label], from.labels[i]);
    }
  }
}

// Sectors of different scans side by side, and objects of further scans among them.
Scan MixPlaces(const Dataset& dataset, const ClassSet& classes, bool lit, bool bold,
               Random& random) {
  Scan mixed;
  const float start = random.Angle();
  const float span = random.Uniform(0.8F, 1.4F) * kPi;
  const size_t sectors = 1 + random.Below(2);
  const float width = span / static_cast<float>(sectors);
  for (size_t sector = 0; sector < sectors; ++sector) {
    CopySector(
        dataset.Draw(random, lit), classes, start + (static_cast<float>(sector) + 0.5F) * width,
        width, [](Label) { return std::optional<Vector3f>(Vector3f::Zero()); }, random, mixed);
  }
  for (size_t paste = bold ? random.Below(3) : 0; paste > 0; --paste) {
    const Scan donor = dataset.Draw(random, lit);
    std::array<float, 256> counts{};
    for (const uint16_t id : donor.labels) counts[classes.LabelOf(id)] += 1;
    // Rare classes are copied most often. They keep their place among each other, so that a
    // trunk stays under its crown.
    std::array<bool, 256> copied{};
    for (size_t label = 0; label < classes.size(); ++label) {
      const bool rare = counts[label] < 0.03F * static_cast<float>(donor.points.size());
      copied[label] = !classes.Is(label, Role::kGround) && random.Chance(rare ? 0.8F : 0.3F);
    }
    const Vector3f shift(random.Around(2), random.Around(2), 0);
    CopySector(
        donor, classes, start + span / 2, span,
        [&](Label label) { return copied[label] ? std::optional(shift) : std::nullopt; }, random,
        mixed);
  }
  return mixed;
}

// Slides each point along its surface, into the gap to the next beam. That leaves no rings, as with
// a solid-state sensor or scans that are laid over each other.
void Scatter(Scan& scan, const ClassSet& classes, Random& random) {
  constexpr float kFarthestSlideM = 0.4F;
  for (size_t i = 0; i < scan.points.size(); ++i) {
    Vector3f& point = scan.points[i];
    const float range_m = point.norm();
    const float half_gap_m = 0.5F * kBeamGap * range_m;
    if (classes.Is(classes.LabelOf(scan.labels[i]), Role::kGround)) {
      const float slide_m = std::min(half_gap_m * range_m / -kGroundM, kFarthestSlideM);
      point.head<2>() += random.Around(slide_m) * point.head<2>().normalized();
    } else {
      point.z() += random.Around(half_gap_m);
    }
  }
}

// From lower down, the ground thins out sooner, and low things hide more.
void LowerSensor(Scan& scan, Random& random) {
  const float drop_m = random.Uniform(0.4F, 1.4F);
  const float per_pixel = 1 / (random.Uniform(0.2F, 0.5F) * kDegree);
  const auto pixel = [&](const Vector3f& point) {
    return PackVoxel(VoxelOf(point.normalized(), per_pixel));
  };
  tsl::robin_map<VoxelKey, float, VoxelKeyHash> nearest(2 * scan.points.size());
  for (Vector3f& point : scan.points) {
    point.z() += drop_m;
    float& square = nearest.try_emplace(pixel(point), INFINITY).first.value();
    square = std::min(square, point.squaredNorm());
  }
  KeepIf(scan, [&](const Vector3f& point) { return point.squaredNorm() <= nearest[pixel(point)]; });
}

// Fewer beams, fewer columns, a narrower view, a low mounting, or a solid-state sensor's scatter.
void ChangeSensor(Scan& scan, const ClassSet& classes, Random& random) {
  if (random.Chance(0.17F)) {
    Scatter(scan, classes, random);
    if (random.Chance(0.5F)) LowerSensor(scan, random);
    const float share = random.Uniform(0.1F, 1.2F);
    KeepIf(scan, [&](const Vector3f&) { return random.Chance(share); });
  } else if (random.Chance(0.33F)) {
    const auto stride = static_cast<int>(2 + random.Below(4));
    DropBeams(scan, stride, static_cast<int>(random.Below(stride)));
  }
  if (random.Chance(0.25F)) {
    const size_t stride = 2 + random.Below(2);
    size_t i = 0;
    KeepIf(scan, [&](const Vector3f&) { return ++i % stride == 0; });
  }
  if (random.Chance(0.1F)) {
    const float lowest = random.Uniform(-22, -12) * kDegree;
    KeepIf(scan, [&](const Vector3f& point) { return Elevation(point) > lowest; });
  }
}

// What a simulation lacks: beams that each have their own error of range and gain, blotches of
// brightness, and dark patches that give no return.
void AddFlaws(Scan& scan, Random& random) {
  std::array<float, 256> noises{};
  for (float& noise : noises) noise = random.Normal(1);
  const float bias_m = random.Uniform(0, 0.025F);
  const float gain = random.Uniform(0, 0.25F);
  const float blotch = random.Uniform(0, 0.3F);
  const float darkest = random.Uniform(0, 0.12F);
  for (size_t i = 0; i < scan.points.size(); ++i) {
    Vector3f& point = scan.points[i];
    const auto beam = static_cast<uint8_t>(std::lround(point.normalized().z() / kBeamGap));
    const float patch = noises[VoxelKeyHash()(PackVoxel(VoxelOf(point, 1.3F))) % noises.size()];
    point += bias_m * noises[beam] * point.normalized();
    scan.intensities[i] *= std::exp(gain * noises[255 - beam] + blotch * patch);
    if (scan.intensities[i] > 0 && scan.intensities[i] < darkest && patch < 0) point.setZero();
  }
  KeepIf(scan, [](const Vector3f& point) { return !point.isZero(); });
}

// Other proportions, rolling ground, range noise, and another height and tilt of the sensor.
void Warp(Scan& scan, bool bold, Random& random) {
  const float size = std::exp(random.Around(0.18F));
  const Vector3f stretch = size * Vector3f(random.Uniform(0.9F, 1.1F), random.Uniform(0.9F, 1.1F),
                                           random.Uniform(0.85F, 1.25F));
  const Vector3f scale = bold ? stretch : (stretch + Vector3f(2, 2, 2)) / 3;
  const float tilt = (random.Chance(0.15F) ? 15 : 2.5F) * kDegree;
  const Eigen::Affine3f mount = Eigen::AngleAxisf(random.Around(tilt), Vector3f::UnitX()) *
                                Eigen::AngleAxisf(random.Around(tilt), Vector3f::UnitY()) *
                                Eigen::Translation3f(0, 0, random.Around(0.8F)) *
                                Eigen::Scaling(scale);
  const Eigen::Vector2f wave(random.Around(0.25F), random.Around(0.25F));
  const float height_m = random.Uniform(0, 0.25F);
  const float phase = random.Angle();
  const float noise_m = random.Chance(0.3F) ? random.Uniform(0, 0.025F) : 0;
  for (Vector3f& point : scan.points) {
    if (noise_m > 0) point += point.normalized() * random.Normal(noise_m);
    point.z() += height_m * std::sin(wave.dot(point.head<2>()) + phase);
    point = mount * point;
  }
}

// One point per voxel, its centroid or its first, as recordings are often stored.
void Thin(Scan& scan, Random& random) {
  const float voxel_m = 0.2F * std::pow(5.F, random.Uniform());
  const bool has_centroids = random.Chance(0.6F);
  Scan downsampled;
  std::vector<float> counts;
  tsl::robin_map<VoxelKey, size_t, VoxelKeyHash> index;
  for (size_t i = 0; i < scan.points.size(); ++i) {
    const auto [entry, added] =
        index.try_emplace(PackVoxel(VoxelOf(scan.points[i], 1 / voxel_m)), counts.size());
    if (added) {
      Append(downsampled, scan.points[i], scan.intensities[i], scan.labels[i]);
      counts.push_back(1);
    } else if (has_centroids) {
      Vector3f& centroid = downsampled.points[entry->second];
      centroid += (scan.points[i] - centroid) / ++counts[entry->second];
    }
  }
  scan = std::move(downsampled);
}

// Another response curve, fall-off with range and noise.
void ChangeIntensity(Scan& scan, Random& random) {
  const bool foreign = random.Chance(0.3F);
  const float gamma = std::exp(random.Around(foreign ? 0.8F : 0.15F));
  const float falloff = foreign ? random.Uniform(-0.8F, 0.4F) : 0;
  const float noise = random.Uniform(0, foreign ? 0.4F : 0.1F);
  for (size_t i = 0; i < scan.points.size(); ++i) {
    const float log_gain = falloff * std::log(scan.points[i].norm() + 1) + random.Normal(noise);
    scan.intensities[i] = std::pow(scan.intensities[i], gamma) * std::exp(log_gain);
  }
}

}  // namespace

void DropBeams(Scan& scan, int stride, int phase) {
  KeepIf(scan, [&](const Vector3f& point) {
    if (!point.allFinite()) return false;
    const auto beam = static_cast<int>(std::floor(Elevation(point) / kBeamGap));
    return (beam - phase) % stride == 0;
  });
}

Scan DrawAugmented(const Dataset& dataset, float boldness, Random& random) {
  const bool bold = boldness >= 1 || random.Chance(boldness);
  const bool lit = dataset.has_intensity() && random.Chance(0.55F);
  Scan scan = MixPlaces(dataset, dataset.targets().all(), lit, bold, random);
  ChangeSensor(scan, dataset.targets().all(), random);
  if (bold && random.Chance(0.7F)) AddFlaws(scan, random);
  Warp(scan, bold, random);
  if (random.Chance(0.17F)) Thin(scan, random);
  if (lit) {
    ChangeIntensity(scan, random);
  } else {
    scan.intensities.clear();
  }
  return scan;
}

}  // namespace cairn
