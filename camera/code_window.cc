#include "camera/code_window.h"

#include <Eigen/Cholesky>
#include <opencv2/imgproc.hpp>
#include <opencv2/video/tracking.hpp>

#include "camera/images.h"

namespace cairn {
namespace {

constexpr size_t kWindowFrames = 5;
constexpr size_t kLinkedFrames = 2;  // On each side.
constexpr int kTrackingWidth = 640;

// Standard deviations, and how much of an independent measurement one pixel is.
constexpr float kMatchPixels = 0.5F;
constexpr float kGreyLevels = 6;
constexpr float kMatchShare = 0.6F;
constexpr float kPhotometricShare = 0.02F;
constexpr float kGeometricShare = 0.002F;
constexpr float kLidarShare = 1;

Eigen::Vector3f DepthPixel(int index) {
  return Eigen::Vector3i(index % kDepthColumns, index / kDepthColumns, 1).cast<float>();
}

// Where a pixel's point lies in another image, and how that moves with its log depth.
struct Projection {
  Projection(const Eigen::Vector3f& point, const Eigen::Isometry3f& other_from_own,
             const Eigen::Matrix3f& intrinsics) {
    const Eigen::Vector3f change = intrinsics * (other_from_own.linear() * point);
    const Eigen::Vector3f there = change + intrinsics * other_from_own.translation();
    depth_m = there.z();
    pixel = there.hnormalized();
    slope = (change.head<2>() - pixel * change.z()) / depth_m;
    depth_slope = change.z() / depth_m;
  }

  bool IsIn(cv::Size size) const {
    return depth_m > 0 &&
           (pixel.array() >= 1 &&
            pixel.array() < Eigen::Array2i(size.width - 2, size.height - 2).cast<float>())
               .all();
  }

  Eigen::Vector2f pixel;
  Eigen::Vector2f slope;
  float depth_m;
  float depth_slope;  // Of the log depth there.
};

// Of floats, row by row.
float Bilinear(const float* values, int columns, const Eigen::Vector2f& at) {
  const Eigen::Vector2i corner = at.cast<int>();
  const Eigen::Vector2f share = at - corner.cast<float>();
  const float* top = values + ptrdiff_t{corner.y()} * columns + corner.x();
  return std::lerp(std::lerp(top[0], top[1], share.x()),
                   std::lerp(top[columns], top[columns + 1], share.x()), share.y());
}

// What the code leaves unexplained at the lidar's points also holds for the pixels around them that
// have a like depth.
Eigen::VectorXf SpreadResiduals(const Eigen::VectorXf& log_depths, const Eigen::ArrayXf& measured) {
  constexpr int kReach = 4;
  constexpr float kSigmaPixels = 1.5F;
  constexpr float kSigmaLogDepth = 0.2F;
  constexpr float kPriorWeight = 0.3F;
  Eigen::ArrayXf sums = Eigen::ArrayXf::Zero(kDepthPixels);
  Eigen::ArrayXf weights = Eigen::ArrayXf::Constant(kDepthPixels, kPriorWeight);
  for (int pixel = 0; pixel < kDepthPixels; ++pixel) {
    const float residual = measured[pixel] - log_depths[pixel];
    if (std::isnan(residual)) continue;
    const cv::Point at(pixel % kDepthColumns, pixel / kDepthColumns);
    const cv::Rect around = cv::Rect(at.x - kReach, at.y - kReach, 2 * kReach + 1, 2 * kReach + 1) &
                            cv::Rect(0, 0, kDepthColumns, kDepthRows);
    for (int i = 0; i < around.area(); ++i) {
      const cv::Point there = around.tl() + cv::Point(i % around.width, i / around.width);
      const int other = there.y * kDepthColumns + there.x;
      const Eigen::Vector3f gap(static_cast<float>(there.x - at.x) / kSigmaPixels,
                                static_cast<float>(there.y - at.y) / kSigmaPixels,
                                (log_depths[other] - log_depths[pixel]) / kSigmaLogDepth);
      const float weight = std::exp(-gap.squaredNorm() / 2);
      sums[other] += weight * residual;
      weights[other] += weight;
    }
  }
  return (sums / weights).matrix();
}

}  // namespace

// For each pixel, the information and gradient of its log depth.
class CodeWindow::Equations {
 public:
  explicit Equations(const DepthBasis& basis) : basis_(basis) {}

  // An error in standard deviations, and its slope. What the code cannot explain adds to its
  // variance, and Cauchy's loss bears outliers, such as what moves.
  void Add(int pixel, float error, float slope, float share) {
    const float variance = 1 + std::pow(slope * basis_.spread[pixel], 2.F);
    const float weight = share / (variance + error * error);
    information_[pixel] += weight * slope * slope;
    gradient_[pixel] += weight * slope * error;
  }

  Eigen::VectorXf Solve(const Eigen::VectorXf& log_depths) const {
    const Eigen::MatrixXf weighted = information_.asDiagonal() * basis_.by_code;
    const Eigen::MatrixXf normal =
        weighted.transpose() * basis_.by_code + Eigen::MatrixXf::Identity(kCodeSize, kCodeSize);
    const Eigen::VectorXf code = normal.llt().solve(
        weighted.transpose() * (log_depths - basis_.mean) - basis_.by_code.transpose() * gradient_);
    return basis_.mean + basis_.by_code * code;
  }

 private:
  const DepthBasis& basis_;
  Eigen::VectorXf information_ = Eigen::VectorXf::Zero(kDepthPixels);
  Eigen::VectorXf gradient_ = Eigen::VectorXf::Zero(kDepthPixels);
};

// Follows corners from where their depths put them. Unless most lie on their epipolar lines, the
// poses are wrong or the images unrelated, and there is no link.
void CodeWindow::Connect(Entry& own, const Entry& other) {
  constexpr int kMostCorners = 700;
  constexpr size_t kLeastMatches = 30;
  if (!own.frame.map_from_camera || !other.frame.map_from_camera ||
      own.grey.size() != other.grey.size())
    return;
  Link link{other.frame.index,
            (other.frame.map_from_camera->inverse() * *own.frame.map_from_camera).cast<float>(),
            {}};
  const Eigen::Matrix3f rays = own.frame.view.DepthIntrinsics().inverse();
  cv::Mat cornerness;
  cv::cornerMinEigenVal(own.grey, cornerness, 5);
  cv::resize(cornerness, cornerness, {kDepthColumns, kDepthRows}, 0, 0, cv::INTER_AREA);
  std::vector<int> order;
  cv::sortIdx(cornerness.reshape(1, 1), order, cv::SORT_DESCENDING);
  std::vector<std::pair<int, Projection>> expected;
  std::vector<cv::Point2f> from;
  std::vector<cv::Point2f> to;
  for (size_t i = 0; i < order.size() && from.size() < kMostCorners; i += 3) {
    const Eigen::Vector3f ray = rays * DepthPixel(order[i]);
    const Projection there(ray * std::exp(own.frame.log_depths[order[i]]), link.other_from_own,
                           other.grey_intrinsics);
    if (!there.IsIn(other.grey.size())) continue;
    const Eigen::Vector3f here = own.grey_intrinsics * ray;
    expected.emplace_back(order[i], there);
    from.emplace_back(here.x(), here.y());
    to.emplace_back(there.pixel.x(), there.pixel.y());
  }
  if (from.empty()) return;
  std::vector<uint8_t> is_found;
  cv::calcOpticalFlowPyrLK(own.grey, other.grey, from, to, is_found, cv::noArray(), {11, 11}, 2,
                           {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 15, 0.03},
                           cv::OPTFLOW_USE_INITIAL_FLOW);
  for (size_t i = 0; i < to.size(); ++i) {
    const Eigen::Vector2f found(to[i].x, to[i].y);
    const Projection& there = expected[i].second;
    const Eigen::Vector2f across(there.slope.y(), -there.slope.x());
    if (is_found[i] != 0 &&
        std::abs(across.dot(found - there.pixel)) < 2 * kMatchPixels * across.norm())
      link.matches.emplace_back(expected[i].first, found);
  }
  if (link.matches.size() >= std::max(kLeastMatches, from.size() / 3))
    own.links.push_back(std::move(link));
}

void CodeWindow::AddLink(const Entry& own, const Entry& other, const Link& link,
                         Equations& equations) {
  const Eigen::Matrix3f rays = own.frame.view.DepthIntrinsics().inverse();
  const auto point_of = [&](int pixel) -> Eigen::Vector3f {
    return rays * DepthPixel(pixel) * std::exp(own.frame.log_depths[pixel]);
  };
  for (const auto& [pixel, found] : link.matches) {
    const Projection there(point_of(pixel), link.other_from_own, other.grey_intrinsics);
    if (there.depth_m <= 0) continue;
    equations.Add(pixel, there.slope.normalized().dot(there.pixel - found) / kMatchPixels,
                  there.slope.norm() / kMatchPixels, kMatchShare);
  }
  const Eigen::Matrix3f intrinsics = other.frame.view.DepthIntrinsics();
  const auto grey_at = [](const Entry& entry, const Eigen::Vector2f& pixel) {
    return Bilinear(entry.smooth.ptr<float>(), entry.smooth.cols, 2 * pixel.array() + 0.5F) /
           kGreyLevels;
  };
  for (int pixel = 0; pixel < kDepthPixels; ++pixel) {
    const Projection there(point_of(pixel), link.other_from_own, intrinsics);
    if (!there.IsIn({kDepthColumns, kDepthRows}) ||
        (DepthPixel(pixel).head<2>().array() > Eigen::Array2f(kDepthColumns - 2, kDepthRows - 2))
            .any())
      continue;
    const float sigma = own.frame.basis.spread[pixel];
    const float gap = std::log(there.depth_m) -
                      Bilinear(other.frame.log_depths.data(), kDepthColumns, there.pixel);
    equations.Add(pixel, gap / sigma, there.depth_slope / sigma, kGeometricShare);
    const Eigen::Vector2f along = there.slope.normalized() / 2;
    const float slope =
        (grey_at(other, there.pixel + along) - grey_at(other, there.pixel - along)) *
        there.slope.norm();
    equations.Add(pixel, grey_at(other, there.pixel) - grey_at(own, DepthPixel(pixel).head<2>()),
                  slope, kPhotometricShare);
  }
}

void CodeWindow::Step(Entry& entry) const {
  constexpr float kLidarSigma = 0.01F;
  Frame& frame = entry.frame;
  Equations equations(frame.basis);
  for (int pixel = 0; pixel < kDepthPixels; ++pixel) {
    if (std::isnan(entry.measured[pixel])) continue;
    equations.Add(pixel, (frame.log_depths[pixel] - entry.measured[pixel]) / kLidarSigma,
                  1 / kLidarSigma, kLidarShare);
  }
  for (const Link& link : entry.links) {
    for (const Entry& other : entries_) {
      if (other.frame.index == link.other) AddLink(entry, other, link, equations);
    }
  }
  frame.log_depths = equations.Solve(frame.log_depths);
}

std::optional<CodeWindow::Frame> CodeWindow::Add(Frame frame) {
  frame.log_depths = frame.basis.mean;
  const DepthView& view = frame.view;
  cv::Mat grey;
  cv::cvtColor(view.rgb, grey, cv::COLOR_RGB2GRAY);
  if (const double scale = static_cast<double>(kTrackingWidth) / grey.cols; scale < 1)
    cv::resize(grey, grey, {}, scale, scale, cv::INTER_AREA);
  cv::Mat smooth;
  cv::Mat around;
  cv::resize(cv::Mat_<float>(grey), smooth, {2 * kDepthColumns, 2 * kDepthRows}, 0, 0,
             cv::INTER_AREA);
  cv::GaussianBlur(smooth, around, {}, 6);
  cv::GaussianBlur(smooth - around, smooth, {}, 0.8);
  Entry added{{},
              grey,
              Resized(view.intrinsics, view.rgb.size(), grey.size()).cast<float>(),
              smooth,
              view.MeasuredLogDepths()};
  added.frame = std::move(frame);
  Entry& newest = entries_.emplace_back(std::move(added));
  for (int round = 0; round < 2; ++round) Step(newest);
  // The nearer neighbour first, so that the farther is tracked from better depths.
  for (size_t back = 1; back <= kLinkedFrames && back < entries_.size(); ++back) {
    Entry& earlier = entries_[entries_.size() - 1 - back];
    Connect(earlier, newest);
    Connect(newest, earlier);
    for (Entry* entry : {&earlier, &newest, &earlier, &newest}) Step(*entry);
  }
  // The oldest only hold the others: their own earlier neighbours have gone.
  return entries_.size() < kWindowFrames ? std::nullopt : Drain();
}

std::optional<CodeWindow::Frame> CodeWindow::Drain() {
  if (entries_.empty()) return std::nullopt;
  Frame oldest = std::move(entries_.front().frame);
  oldest.log_depths += SpreadResiduals(oldest.log_depths, entries_.front().measured);
  entries_.pop_front();
  return oldest;
}

}  // namespace cairn
