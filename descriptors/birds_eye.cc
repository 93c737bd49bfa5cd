#include "descriptors/birds_eye.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "descriptors/kernels.h"

namespace cairn {
namespace {

using kernels::kWindow;

constexpr int kHalf = Landmark::kRangeM + kWindow / 2 + 2;  // In pixels of a metre.
constexpr int kWidth = 2 * kHalf;
constexpr int kPixels = kWidth * kWidth;
constexpr int kClassPixels = Landmark::kBands * kPixels;
constexpr int kFine = 2;  // Pixels per metre of the grid of nearest landmarks.
constexpr int kFineWidth = kFine * kWidth;
constexpr int kFullValue = 60;
constexpr size_t kSearchLandmarks = 500;  // Their sum of full values must fit 16 bits.
constexpr float kOtherClass = 0.5F;       // What a landmark counts for on one of another class.
constexpr float kBlurM2 = 1.7F;
constexpr float kFewLandmarks = 100;  // Fewer coincide too easily, so they cannot score fully.
constexpr int kAlignSteps = 5;
constexpr float kCoincidentM = 0.7F;
constexpr float kOffM = 3;

// Calls `visit(pixel, squared distance)` for the pixels within `kReach` of a landmark's own.
template <int kPerM, int kReach, class Visit>
void ForPixelsAround(const Landmark& landmark, const Visit& visit) {
  constexpr int kSide = kPerM * kWidth;
  const Eigen::Array2f at = (landmark.position().array() + kHalf) * kPerM;
  const Eigen::Array2i own = at.cast<int>();
  for (int y = own.y() - kReach; y <= own.y() + kReach; ++y) {
    for (int x = own.x() - kReach; x <= own.x() + kReach; ++x) {
      visit((landmark.band * kSide + y) * kSide + x,
            (Eigen::Array2f(x, y) + 0.5F - at).square().sum() / (kPerM * kPerM));
    }
  }
}

}  // namespace

BirdsEye::BirdsEye(std::span<const Landmark> query) : query_(query) {
  // The first images are for landmarks of no class, the second for classes that the query lacks.
  uint32_t size = 2 * kClassPixels;
  images_of_.fill(kClassPixels);
  images_of_[kAnyClass] = 0;
  for (const Landmark& landmark : query) {
    if (images_of_[landmark.label] == kClassPixels) {
      images_of_[landmark.label] = std::exchange(size, size + kClassPixels);
    }
  }
  images_.assign(size, 0);
  const auto stamp = [&](const Landmark& landmark, uint32_t images, float gain) {
    ForPixelsAround<1, 1>(landmark, [&](int pixel, float distance2) {
      const auto value =
          static_cast<uint8_t>(gain * kFullValue * std::max(1 - distance2 / kBlurM2, 0.F));
      images_[images + pixel] = std::max(images_[images + pixel], value);
    });
  };
  for (const Landmark& landmark : query) {
    stamp(landmark, 0, 1);
    stamp(landmark, kClassPixels, landmark.label == kAnyClass ? 1 : kOtherClass);
  }
  for (uint32_t images = 2 * kClassPixels; images < size; images += kClassPixels) {
    std::copy_n(&images_[kClassPixels], kClassPixels, &images_[images]);
  }
  nearest_.assign(size_t{Landmark::kBands} * kFineWidth * kFineWidth, -1);
  std::vector<uint8_t> distances(nearest_.size(), UINT8_MAX);
  for (size_t i = 0; i < query.size(); ++i) {
    if (query[i].label != kAnyClass) stamp(query[i], images_of_[query[i].label], 1);
    ForPixelsAround<kFine, 2>(query[i], [&](int pixel, float distance2) {
      const auto distance = static_cast<uint8_t>(50 * distance2);
      nearest_[pixel] = distance < distances[pixel] ? static_cast<int16_t>(i) : nearest_[pixel];
      distances[pixel] = std::min(distances[pixel], distance);
    });
  }
}

BirdsEye::Overlay BirdsEye::Search(std::span<const Landmark> place, float yaw_rad) const {
  if (place.empty() || query_.empty()) return {};
  const Eigen::Matrix2f rotation = Eigen::Rotation2Df(-yaw_rad).toRotationMatrix();
  std::vector<uint32_t> starts(std::min(place.size(), kSearchLandmarks));
  const size_t step = (place.size() << 16) / starts.size();
  for (size_t i = 0; i < starts.size(); ++i) {
    const Landmark& landmark = place[i * step >> 16];
    const Eigen::Array2i corner =
        ((rotation * landmark.position()).array() + (kHalf - (kWindow - 1) / 2.F)).cast<int>();
    starts[i] =
        images_of_[landmark.label] + landmark.band * kPixels + corner.y() * kWidth + corner.x();
  }
  const kernels::WindowSums sums = kernels::SumWindows(images_.data(), kWidth, starts);
  const auto best = static_cast<int>(std::max_element(sums.begin(), sums.end()) - sums.begin());
  const float chance =
      static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0)) / sums.size();
  const float balance =
      std::sqrt(static_cast<float>(place.size()) / static_cast<float>(query_.size()));
  Overlay overlay{(sums[best] - chance) * balance / static_cast<float>(kFullValue * starts.size())};
  const int column = best % kWindow;
  const int row = best / kWindow;
  overlay.query_from_place.linear() = rotation;
  overlay.query_from_place.translation() = Eigen::Array2f(column, row) - (kWindow - 1) / 2.F;
  return overlay;
}

const Landmark* BirdsEye::Nearest(const Eigen::Vector2f& at, int band) const {
  const Eigen::Array2i pixel =
      ((at.array() + kHalf) * kFine).max(0).min(kFineWidth - 1).cast<int>();
  const int index = nearest_[(band * kFineWidth + pixel.y()) * kFineWidth + pixel.x()];
  return index < 0 ? nullptr : &query_[index];
}

float BirdsEye::Coincidence(std::span<const Landmark> place,
                            const Eigen::Isometry2f& query_from_place) const {
  float sum = 0;
  for (const Landmark& landmark : place) {
    const Eigen::Vector2f at = query_from_place * landmark.position();
    if (const Landmark* other = Nearest(at, landmark.band)) {
      const float miss2 = (other->position() - at).squaredNorm() / (kCoincidentM * kCoincidentM);
      sum += (MayBeSameClass(landmark.label, other->label) ? 1 : kOtherClass) *
             std::max(1 - miss2, 0.F);
    }
  }
  return sum / std::sqrt(std::max(static_cast<float>(place.size() * query_.size()),
                                  kFewLandmarks * kFewLandmarks));
}

BirdsEye::Overlay BirdsEye::Check(std::span<const Landmark> place,
                                  const Eigen::Isometry2f& query_from_place) const {
  Eigen::Isometry2f pose = query_from_place;
  for (int step = 0; step < kAlignSteps; ++step) {
    Eigen::Matrix3f hessian = Eigen::Matrix3f::Identity();
    Eigen::Vector3f gradient = Eigen::Vector3f::Zero();
    for (const Landmark& landmark : place) {
      const Eigen::Vector2f at = pose * landmark.position();
      const Landmark* other = Nearest(at, landmark.band);
      if (other == nullptr) continue;
      const Eigen::Vector2f miss = other->position() - at;
      const float weight = 1 / (1 + miss.squaredNorm() / (kCoincidentM * kCoincidentM));
      const Eigen::Vector2f lever(-at.y(), at.x());
      gradient += weight * Eigen::Vector3f(miss.x(), miss.y(), lever.dot(miss));
      hessian(0, 0) += weight;
      hessian.col(2) += weight * Eigen::Vector3f(lever.x(), lever.y(), lever.squaredNorm());
    }
    hessian(1, 1) = hessian(0, 0);
    hessian.row(2) = hessian.col(2).eval();
    // Nearest neighbours understate the way to go, by about half.
    const Eigen::Vector3f move = 1.8F * hessian.inverse() * gradient;
    pose = Eigen::Translation2f(move.head<2>()) * Eigen::Rotation2Df(move.z()) * pose;
  }
  float most = 0;
  float mean = 0;
  constexpr int kDirections = 8;
  for (int i = 0; i < kDirections; ++i) {
    const Eigen::Vector2f off =
        Eigen::Rotation2Df(2 * EIGEN_PI * i / kDirections) * Eigen::Vector2f(kOffM, 0);
    const float chance = Coincidence(place, Eigen::Translation2f(off) * pose);
    most = std::max(most, chance);
    mean += chance / kDirections;
  }
  return {Coincidence(place, pose) - (mean + most) / 2, pose};
}

}  // namespace cairn
