#include "camera/image_places.h"

#include <algorithm>
#include <numbers>
#include <opencv2/calib3d.hpp>
#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>

#include "descriptors/sequence_matcher.h"

namespace cairn {
namespace {

constexpr int kGridColumns = 16;
constexpr int kGridRows = 12;
constexpr int kDirections = 8;
constexpr Eigen::Index kPerColumn = Eigen::Index{kGridRows} * kDirections;
constexpr int kMostShift = 2;  // In columns.

Eigen::VectorXf LayoutOf(const cv::Mat& grey) {
  constexpr int kCellPixels = 8;
  cv::Mat small;
  cv::resize(grey, small, {kCellPixels * kGridColumns, kCellPixels * kGridRows}, 0, 0,
             cv::INTER_AREA);
  std::array<cv::Mat, 2> gradient;
  cv::Sobel(small, gradient[0], CV_32F, 1, 0);
  cv::Sobel(small, gradient[1], CV_32F, 0, 1);
  cv::Mat strength;
  cv::Mat angle;
  cv::cartToPolar(gradient[0], gradient[1], strength, angle);
  // Light and dark may swap, so a direction and its opposite are one.
  std::vector<cv::Mat_<float>> directions(kDirections);
  for (cv::Mat_<float>& image : directions) image = cv::Mat_<float>::zeros(small.size());
  for (int i = 0; i < static_cast<int>(small.total()); ++i) {
    const float bin = angle.at<float>(i) * kDirections / std::numbers::pi_v<float>;
    const float weight = std::sqrt(strength.at<float>(i));
    const float share = bin - std::floor(bin);
    directions[static_cast<int>(bin) % kDirections](i) = (1 - share) * weight;
    directions[static_cast<int>(bin + 1) % kDirections](i) += share * weight;
  }
  Eigen::MatrixXf cells(kDirections, kGridRows * kGridColumns);
  for (int direction = 0; direction < kDirections; ++direction) {
    cv::Mat pooled;
    cv::blur(directions[direction], pooled, {kCellPixels, kCellPixels});
    cv::resize(pooled.t(), pooled, {kGridRows, kGridColumns}, 0, 0, cv::INTER_AREA);
    cells.row(direction) = Eigen::RowVectorXf::Map(pooled.ptr<float>(), cells.cols());
  }
  for (auto cell : cells.colwise()) cell = (cell.array() - cell.mean()) / (cell.norm() + 1);
  return cells.reshaped();
}

// The cosine, at the best of a few shifts to the side.
float LikenessOf(const Eigen::VectorXf& a, const Eigen::VectorXf& b) {
  if (a.size() == 0 || b.size() == 0) return 0;
  constexpr Eigen::Index kSize = (kGridColumns - 2 * kMostShift) * kPerColumn;
  const auto middle = a.segment(kMostShift * kPerColumn, kSize);
  float best = -1;
  for (int shift = 0; shift <= 2 * kMostShift; ++shift) {
    const auto other = b.segment(shift * kPerColumn, kSize);
    best = std::max(best, middle.dot(other) / (other.norm() + 1e-6F));
  }
  return best / (middle.norm() + 1e-6F);
}

// How many matched corners one similarity transform explains. It is loose enough for parallax, and
// unlike a fundamental matrix it explains few by chance.
int InliersOf(const ImagePlace& a, const ImagePlace& b) {
  constexpr float kRatio = 0.85F;
  constexpr float kMostBits = 64;
  constexpr double kReach = 0.03;
  constexpr size_t kLeastMatches = 8;
  if (std::min(a.corners.size(), b.corners.size()) < kLeastMatches) return 0;
  std::vector<std::vector<cv::DMatch>> nearest;
  cv::BFMatcher(cv::NORM_HAMMING).knnMatch(a.descriptors, b.descriptors, nearest, 2);
  std::vector<bool> is_taken(b.corners.size());
  std::vector<cv::Point2f> from;
  std::vector<cv::Point2f> to;
  for (const std::vector<cv::DMatch>& two : nearest) {
    const cv::DMatch& best = two[0];
    if (best.distance >= std::min(kRatio * two[1].distance, kMostBits) || is_taken[best.trainIdx])
      continue;
    is_taken[best.trainIdx] = true;
    from.push_back(a.corners[best.queryIdx]);
    to.push_back(b.corners[best.trainIdx]);
  }
  if (from.size() < kLeastMatches) return 0;
  std::vector<uint8_t> fits;
  cv::estimateAffinePartial2D(from, to, fits, cv::RANSAC, kReach, 300, 0.99, 0);
  return static_cast<int>(std::ranges::count(fits, 1));
}

// As floats, the features of all images would fill the memory.
Vocabulary VocabularyOf(const std::vector<ImagePlace>& places) {
  constexpr size_t kMostImages = 300;
  std::vector<Features> sample;
  for (size_t i = 0; i < places.size(); i += places.size() / kMostImages + 1)
    sample.push_back(places[i].Bits());
  return Vocabulary::Train(sample);
}

}  // namespace

ImagePlace ImagePlace::Of(const cv::Mat& grey) {
  constexpr int kCorners = 500;
  constexpr int kFaintestCorner = 10;
  const cv::Ptr<cv::ORB> orb = cv::ORB::create(kCorners);
  orb->setFastThreshold(kFaintestCorner);
  ImagePlace place;
  if (std::min(grey.rows, grey.cols) <= 2 * orb->getEdgeThreshold()) return place;
  std::vector<cv::KeyPoint> found;
  orb->detectAndCompute(grey, cv::noArray(), found, place.descriptors);
  for (const cv::KeyPoint& corner : found) place.corners.push_back(corner.pt / grey.cols);
  place.layout = LayoutOf(grey);
  return place;
}

Features ImagePlace::Bits() const {
  Features features(kBits, descriptors.rows);
  for (int i = 0; i < descriptors.rows; ++i) {
    for (int bit = 0; bit < kBits; ++bit)
      features(bit, i) = static_cast<float>(descriptors.at<uint8_t>(i, bit / 8) >> bit % 8 & 1);
  }
  return features;
}

ImagePlaces::ImagePlaces(std::vector<ImagePlace> places, std::optional<Vocabulary> vocabulary)
    : places_(std::move(places)),
      words_(vocabulary ? *std::move(vocabulary) : VocabularyOf(places_)) {
  for (const ImagePlace& place : places_) words_.Add(place.Bits());
}

void ImagePlaces::Row(size_t query, std::span<float> row) const {
  std::vector<float> layouts(row.size());
  for (size_t i = 0; i < row.size(); ++i)
    layouts[i] = LikenessOf(places_[query].layout, places_[i].layout);
  words_.Row(query, row);
  NormalizeLocally(row);
  NormalizeLocally(layouts);
  std::ranges::transform(row, layouts, row.begin(), std::plus());
  NormalizeLocally(row);
}

std::vector<PlaceCandidate> ImagePlaces::Query(size_t query, std::span<const float> row) const {
  constexpr size_t kShortlist = 5;
  constexpr int kInliersByChance = 5;
  constexpr float kGeometryWeight = 1.5F;
  std::vector<PlaceCandidate> candidates = TopOf(row, kShortlist);
  for (PlaceCandidate& candidate : candidates) {
    const int inliers =
        std::max(InliersOf(places_[query], places_[candidate.place]), kInliersByChance);
    candidate.score += kGeometryWeight * std::log(static_cast<float>(inliers) / kInliersByChance);
  }
  std::ranges::stable_sort(candidates, std::greater(), &PlaceCandidate::score);
  return candidates;
}

}  // namespace cairn
