#include "descriptors/correlation.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numbers>
#include <ranges>
#include <utility>

#include "descriptors/floor.h"
#include "descriptors/kernels.h"
#include "descriptors/peak.h"
#include "util/even_sample.h"

namespace cairn {
namespace {

constexpr int kPixelsPerM = 4;
constexpr float kLayerM = 0.3F;
constexpr int kLayers = 10;
constexpr float kLowestLayerM = 0.25F;
constexpr int kScanRangeM = 20;
constexpr int kShifts = 5 * kernels::kWindow;  // Along each axis, in pixels.
constexpr int kMargin = 2;                     // For the blur and for rounding.
constexpr int kImageSide = 2 * (kScanRangeM * kPixelsPerM + kMargin) + kShifts;
constexpr uint8_t kOccupied = 2;  // The four pixels beside a point get half.
constexpr size_t kMostSamples = 2000;
constexpr int kSlide = 3;  // In pixels.

constexpr int kYaws = 144;
constexpr float kYawStepRad = 2 * std::numbers::pi_v<float> / kYaws;
constexpr size_t kYawSamples = 250;

int ImagePixel(const Eigen::Vector2f& position, int layer) {
  const Eigen::Array2i pixel = (position.array() * kPixelsPerM + kImageSide / 2).cast<int>();
  return (layer * kImageSide + pixel.y()) * kImageSide + pixel.x();
}

// For all but the rim. Along a row the overlap is a ridge, whose height tells only how dense the
// row is. So a shift is set against the line through it that fits best.
Eigen::ArrayXXf ContrastsOf(const Eigen::ArrayXXf& overlaps) {
  constexpr int kInner = kShifts - 2 * kSlide;
  const auto slid = [&](int x, int y) {
    return overlaps.block(kSlide + x, kSlide + y, kInner, kInner);
  };
  Eigen::ArrayXXf most = Eigen::ArrayXXf::Zero(kInner, kInner);
  for (int i = -kSlide; i < kSlide; ++i)
    most = most.max(slid(i, kSlide) + slid(-i, -kSlide)).max(slid(kSlide, -i) + slid(-kSlide, i));
  return slid(0, 0) - most / 2;
}

}  // namespace

std::vector<Correlation::Sample> Correlation::SamplesOf(std::span<const Eigen::Vector3f> points,
                                                        float range_m) {
  const Floor floor(points);
  std::vector<Sample> samples;
  for (const Eigen::Vector3f& point : points) {
    const float layer = (floor.HeightOf(point) - kLowestLayerM) / kLayerM;
    if (layer >= 0 && layer < kLayers && point.head<2>().norm() < range_m)
      samples.push_back({point.head<2>(), static_cast<int>(layer)});
  }
  return samples;
}

Correlation::Correlation(std::span<const Eigen::Vector3f> scan)
    : scan_(EvenSample(SamplesOf(scan, kScanRangeM), kMostSamples)) {}

Correlation::Image Correlation::ImageOf(std::span<const Eigen::Vector3f> place) {
  Image image(size_t{kLayers} * kImageSide * kImageSide);
  for (const auto& [position, layer] :
       SamplesOf(place, (kImageSide / 2.F - kMargin) / kPixelsPerM)) {
    const int pixel = ImagePixel(position, layer);
    image[pixel] = kOccupied;
    for (const int step : {-kImageSide, -1, 1, kImageSide})
      image[pixel + step] = std::max<uint8_t>(image[pixel + step], kOccupied / 2);
  }
  return image;
}

Eigen::ArrayXXf Correlation::Overlaps(const Image& image, std::span<const Sample> scan,
                                      float yaw_rad, int side) {
  using kernels::kWindow;
  const Eigen::Matrix2f rotation = Eigen::Rotation2Df(yaw_rad).toRotationMatrix();
  std::vector<uint32_t> starts;
  starts.reserve(scan.size());
  for (const auto& [position, layer] : scan)
    starts.push_back(ImagePixel(rotation * position, layer) - side / 2 * (kImageSide + 1));
  Eigen::ArrayXXf sums(side, side);
  for (int y = 0; y < side; y += kWindow) {
    for (int x = 0; x < side; x += kWindow) {
      const kernels::WindowSums window =
          kernels::SumWindows(&image[y * kImageSide + x], kImageSide, starts);
      sums.block<kWindow, kWindow>(x, y) =
          Eigen::Array<uint16_t, kWindow, kWindow>::Map(window.data()).cast<float>();
    }
  }
  return sums * (1 / static_cast<float>(kOccupied * starts.size()));
}

// Where the rows of both run alike, the overlap varies most with the shift. They do so at two yaws.
std::vector<float> Correlation::LikeliestYaws(const Image& image) const {
  const std::vector<Sample> some = EvenSample(scan_, kYawSamples);
  std::array<float, kYaws> variances{};
  for (int i = 0; i < kYaws; ++i) {
    const Eigen::ArrayXXf overlaps =
        Overlaps(image, some, static_cast<float>(i) * kYawStepRad, 2 * kernels::kWindow);
    variances[i] = (overlaps - overlaps.mean()).square().mean();
  }
  std::vector<std::pair<float, float>> peaks;
  for (int i = 0; i < kYaws; ++i) {
    if (const std::optional<float> offset = PeakOffset(variances, i))
      peaks.emplace_back(variances[i], (static_cast<float>(i) + *offset) * kYawStepRad);
  }
  std::ranges::sort(peaks, std::greater());
  std::vector<float> yaws_rad;
  for (const auto& [variance, yaw_rad] : peaks | std::views::take(2)) {
    for (const float steps : {-0.5F, 0.F, 0.5F}) yaws_rad.push_back(yaw_rad + steps * kYawStepRad);
  }
  return yaws_rad;
}

Correlation::Peak Correlation::Search(std::span<const Eigen::Vector3f> place) const {
  Peak best;
  if (scan_.empty()) return best;
  const Image image = ImageOf(place);
  for (const float yaw_rad : LikeliestYaws(image)) {
    Eigen::Array2i at;
    const float contrast =
        ContrastsOf(Overlaps(image, scan_, yaw_rad, kShifts)).maxCoeff(&at.x(), &at.y());
    if (contrast <= best.contrast) continue;
    const Eigen::Array2f shift = (at + kSlide - kShifts / 2).cast<float>() / kPixelsPerM;
    best = {contrast, Eigen::Translation3f(shift.x(), shift.y(), 0) *
                          Eigen::AngleAxisf(yaw_rad, Eigen::Vector3f::UnitZ())};
  }
  return best;
}

}  // namespace cairn
