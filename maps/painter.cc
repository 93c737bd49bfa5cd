#include "maps/painter.h"

#include <algorithm>

#include "geometry/lie.h"
#include "maps/saved_map.h"
#include "submaps/spacing.h"

namespace cairn {
namespace {

constexpr double kCellRad = 0.35 * kDegree;
constexpr int kBeamGapCells = 7;

std::optional<Eigen::Array2i> PixelOf(const Image& image, const Eigen::Vector3d& in_camera) {
  constexpr double kNearestM = 0.1;
  if (in_camera.z() < kNearestM) return std::nullopt;
  const Eigen::Array2d pixel = (image.intrinsics * in_camera).hnormalized().array() + 0.5;
  if (!(pixel >= 0 && pixel < Eigen::Array2d(image.width, image.height)).all()) return std::nullopt;
  return pixel.cast<int>();
}

// A direction is blocked where nearer points lie both above and below it, up to the next beam. So
// the ground, which recedes, doesn't hide itself.
Eigen::ArrayXXf ClearDepths(const Eigen::ArrayXXf& nearest_m) {
  Eigen::ArrayXXf wide = nearest_m;
  const Eigen::Index inner = wide.rows() - 1;
  wide.topRows(inner) = wide.topRows(inner).min(nearest_m.bottomRows(inner));
  wide.bottomRows(inner) = wide.bottomRows(inner).min(nearest_m.topRows(inner));
  Eigen::ArrayXXf above = wide;
  Eigen::ArrayXXf below = wide;
  for (Eigen::Index gap = 1; gap <= std::min<Eigen::Index>(kBeamGapCells, wide.cols()); ++gap) {
    const Eigen::Index rest = wide.cols() - gap;
    above.rightCols(rest) = above.rightCols(rest).min(wide.leftCols(rest));
    below.leftCols(rest) = below.leftCols(rest).min(wide.rightCols(rest));
  }
  return 1.08F * above.max(below) + 0.2F;
}

}  // namespace

void Painter::Add(Image image, const Pose& map_from_camera, std::span<const ScanPoint> points,
                  const Pose& map_from_scan) {
  constexpr size_t kMostViews = 30;
  if (image.width < 1 || image.height < 1 ||
      image.rgb.size() != size_t{3} * image.width * image.height) {
    throw Error("an image must have three bytes for each of its pixels");
  }
  const auto cell_pixels =
      static_cast<int>(std::clamp(kCellRad * image.intrinsics(0, 0) + 0.5, 1.0, 1e3));
  View view{std::move(image), map_from_camera.inverse(), cell_pixels, {}};
  Eigen::ArrayXXf nearest_m = Eigen::ArrayXXf::Constant(
      view.image.width / cell_pixels + 1, view.image.height / cell_pixels + 1, INFINITY);
  const Pose camera_from_scan = view.camera_from_map * map_from_scan;
  for (const ScanPoint& point : points) {
    const Eigen::Vector3d in_camera = camera_from_scan * point.position.cast<double>();
    const std::optional<Eigen::Array2i> pixel = PixelOf(view.image, in_camera);
    if (!pixel) continue;
    float& least_m = nearest_m(pixel->x() / cell_pixels, pixel->y() / cell_pixels);
    least_m = std::min(least_m, static_cast<float>(in_camera.z()));
  }
  view.clear_m = ClearDepths(nearest_m);
  // Those that stay lie a step apart.
  if (views_.size() > 1 &&
      !IsPointStep(views_[1].camera_from_map * views_[0].camera_from_map.inverse()))
    views_.pop_front();
  views_.push_front(std::move(view));
  if (views_.size() > kMostViews) views_.pop_back();
}

uint32_t Painter::ColourAt(const Eigen::Vector3d& position) const {
  for (const View& view : views_) {
    const Eigen::Vector3d in_camera = view.camera_from_map * position;
    const std::optional<Eigen::Array2i> pixel = PixelOf(view.image, in_camera);
    if (!pixel ||
        in_camera.z() > view.clear_m(pixel->x() / view.cell_pixels, pixel->y() / view.cell_pixels))
      continue;
    const uint8_t* rgb = &view.image.rgb[size_t{3} * (pixel->y() * view.image.width + pixel->x())];
    return rgb[0] << 16 | rgb[1] << 8 | rgb[2];
  }
  return kUnpainted;
}

}  // namespace cairn
