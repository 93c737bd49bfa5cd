#include "maps/obstacle_grid.h"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "io/option_table.h"
#include "maps/carrier.h"
#include "maps/ground.h"
#include "sensors/sweep.h"

namespace cairn {
namespace {

constexpr double kDefaultPixelM = 0.1;
constexpr double kMostPixels = 1 << 30;
constexpr int kRays = 360;
constexpr int kObstacleVotes = 4;  // A view that passes over a low thing calls its place free.
// Whoever went along a route had this much room to either side. What seems to be in the way there
// is grass, twigs or error, unless it fills most of the low bands of height, and most views, as a
// wall does.
constexpr double kLaneM = 0.55;
constexpr double kHeightBandM = 0.25;
constexpr int kLowBands = 4;
constexpr int kWallBands = 3;

int RayOf(float x, float y) {
  return std::clamp(static_cast<int>((AzimuthPhase({x, y, 0}) + 0.5F) * kRays), 0, kRays - 1);
}

}  // namespace

ObstacleGrid::State ObstacleGrid::Pixel::state() const {
  const bool is_wall = std::popcount(heights) >= kWallBands && occupied > free;
  if (travel == Travel::kOver || (travel == Travel::kBeside && !is_wall)) return State::kFree;
  if (occupied + free == 0) return State::kUnknown;
  return kObstacleVotes * occupied > free ? State::kOccupied : State::kFree;
}

ObstacleGrid::ObstacleGrid(const ExportOptions& options, double point_voxel_m)
    : options_(options),
      pixel_m_(options.voxel_m == 0 ? kDefaultPixelM : options.voxel_m),
      point_voxel_m_(point_voxel_m) {
  CheckRange("the obstacle map's voxel", pixel_m_, 0.02, 10);
  CheckRange("min-height", options.min_height_m, 0.02, 100);
  CheckRange("max-height", options.max_height_m, options.min_height_m, 100);
}

Eigen::Vector2i ObstacleGrid::PixelOf(const Eigen::Vector2d& position) const {
  return (position / pixel_m_).array().floor().cast<int>();
}

void ObstacleGrid::Add(const Pose& map_from_view, std::span<const Eigen::Vector3f> points) {
  const Eigen::Matrix3f rotation = map_from_view.linear().cast<float>();
  std::vector<Eigen::Vector3f> near;
  for (const Eigen::Vector3f& point : points) {
    if (const Eigen::Vector3f rotated = rotation * point; rotated.head<2>().norm() < kRangeM)
      near.push_back(rotated);
  }
  const std::vector<float> heights = HeightsAboveGround(near, kRangeM);

  const Eigen::Vector2d centre = map_from_view.translation().head<2>();
  const double reach_m = kRangeM + point_voxel_m_;
  const Eigen::Vector2i corner = PixelOf(centre.array() - reach_m);
  const int side = static_cast<int>(2 * reach_m / pixel_m_) + 2;
  std::vector<Sight> view(static_cast<size_t>(side) * side);
  std::array<float, kRays> ground_m{};
  std::array<float, kRays> obstacle_m{};
  obstacle_m.fill(kRangeM);
  for (size_t i = 0; i < near.size(); ++i) {
    if (!(heights[i] < options_.max_height_m)) continue;
    const State state = heights[i] > options_.min_height_m ? State::kOccupied : State::kFree;
    const int ray = RayOf(near[i].x(), near[i].y());
    const float range_m = near[i].head<2>().norm();
    ground_m[ray] = std::max(ground_m[ray], range_m);
    if (state == State::kOccupied) obstacle_m[ray] = std::min(obstacle_m[ray], range_m);
    const Eigen::Array2d at = centre + near[i].head<2>().cast<double>();
    const double half_m = std::max(point_voxel_m_ - pixel_m_ / 2, 0.0) / 2;
    const Eigen::Vector2i low = PixelOf(at - half_m) - corner;
    const Eigen::Vector2i high = PixelOf(at + half_m) - corner;
    const double band = (heights[i] - options_.min_height_m) / kHeightBandM;
    for (int y = low.y(); y <= high.y(); ++y) {
      for (int x = low.x(); x <= high.x(); ++x) {
        Sight& sight = view[y * side + x];
        sight.state = std::max(sight.state, state);
        if (state == State::kOccupied && band < kLowBands)
          sight.heights |= 1 << static_cast<int>(band);
      }
    }
  }
  // The way to what was seen is free up to the first obstacle, here or just beside.
  std::array<float, kRays> free_m{};
  for (int ray = 0; ray < kRays; ++ray) {
    const int left = (ray + 1) % kRays;
    const int right = (ray + kRays - 1) % kRays;
    free_m[ray] = std::min({std::max({ground_m[ray], ground_m[left], ground_m[right]}),
                            obstacle_m[ray], obstacle_m[left], obstacle_m[right]});
  }
  const Eigen::Vector2f first =
      ((corner.cast<double>().array() + 0.5) * pixel_m_ - centre.array()).cast<float>();
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const Eigen::Vector2f at =
          first + static_cast<float>(pixel_m_) * Eigen::Vector2f(column, row);
      State& state = view[row * side + column].state;
      const float range_m = free_m[RayOf(at.x(), at.y())];
      if (state == State::kUnknown && at.squaredNorm() < range_m * range_m) state = State::kFree;
    }
  }
  Vote(corner, side, view);
}

void ObstacleGrid::Clear(std::span<const Eigen::Vector3d> route) {
  for (const Eigen::Vector3d& position : route) {
    const Eigen::Vector2i low = PixelOf(position.head<2>().array() - kLaneM);
    const Eigen::Vector2i high = PixelOf(position.head<2>().array() + kLaneM);
    for (int y = low.y(); y <= high.y(); ++y) {
      for (int x = low.x(); x <= high.x(); ++x) {
        const Eigen::Vector2d centre = pixel_m_ * Eigen::Vector2d(x + 0.5, y + 0.5);
        const double aside_m = (centre - position.head<2>()).norm();
        if (aside_m > kLaneM) continue;
        Pixel& pixel = TileOf({x, y})[IndexInTile({x, y})];
        const bool is_over = aside_m < Carrier::kCoreM && pixel.occupied <= pixel.free;
        pixel.travel = std::max(pixel.travel, is_over ? Travel::kOver : Travel::kBeside);
        bounds_.extend(Eigen::Vector2i(x, y));
      }
    }
  }
}

void ObstacleGrid::KeepObstacles() {
  for (auto& [corner, tile] : tiles_) {
    for (Pixel& pixel : tile) {
      if (pixel.state() == State::kOccupied) pixel.travel = Travel::kOutdated;
    }
  }
}

void ObstacleGrid::Crop(const Eigen::AlignedBox3d& region) {
  const Eigen::AlignedBox2d seen(bounds_.min().cast<double>(), bounds_.max().cast<double>());
  const Eigen::AlignedBox2d wanted((region.min().head<2>() / pixel_m_).array().floor().matrix(),
                                   (region.max().head<2>() / pixel_m_).array().floor().matrix());
  bounds_ = seen.intersects(wanted) ? seen.intersection(wanted).cast<int>() : Eigen::AlignedBox2i();
}

ObstacleGrid::Pixel* ObstacleGrid::TileOf(const Eigen::Vector2i& pixel) {
  return tiles_.try_emplace({pixel.y() & -kTile, pixel.x() & -kTile}, kTile * kTile)
      .first->second.data();
}

void ObstacleGrid::Vote(const Eigen::Vector2i& corner, int side, std::span<const Sight> view) {
  for (int row = 0; row < side; ++row) {
    Pixel* tile = nullptr;
    for (int column = 0; column < side; ++column) {
      const Eigen::Vector2i pixel = corner + Eigen::Vector2i(column, row);
      const int x = pixel.x() & (kTile - 1);
      const int y = pixel.y() & (kTile - 1);
      if (x == 0) tile = nullptr;
      const auto [state, heights] = view[row * side + column];
      if (state == State::kUnknown) continue;
      if (tile == nullptr) tile = TileOf(pixel);
      Pixel& votes = tile[y * kTile + x];
      votes.heights |= heights;
      if (++(state == State::kOccupied ? votes.occupied : votes.free) == UINT8_MAX) {
        votes.occupied /= 2;
        votes.free /= 2;
      }
      bounds_.extend(pixel);
    }
  }
  if (!bounds_.isEmpty() && bounds_.sizes().cast<double>().prod() > kMostPixels) {
    throw Error(fmt::format("the obstacle map exceeds 2^30 pixels of {} m; choose a larger --voxel",
                            pixel_m_));
  }
}

bool ObstacleGrid::IsBlocked(const Eigen::Vector2i& pixel) const {
  const auto tile = tiles_.find({pixel.y() & -kTile, pixel.x() & -kTile});
  return tile != tiles_.end() && tile->second[IndexInTile(pixel)].state() == State::kOccupied;
}

bool ObstacleGrid::IsInGap(const Eigen::Vector2i& pixel) const {
  constexpr double kHalfGapM = 0.3;
  const auto reach = static_cast<int>(std::lround(kHalfGapM / pixel_m_));
  const auto is_blocked_along = [&](const Eigen::Vector2i& way) {
    for (int step = 1; step <= reach; ++step) {
      if (IsBlocked(pixel + step * way)) return true;
    }
    return false;
  };
  const std::array<Eigen::Vector2i, 4> ways = {{{1, 0}, {0, 1}, {1, 1}, {1, -1}}};
  return std::ranges::any_of(ways, [&](const Eigen::Vector2i& way) {
    return is_blocked_along(way) && is_blocked_along(-way);
  });
}

std::vector<ObstacleGrid::State> ObstacleGrid::Row(int y) const {
  std::vector<State> row(bounds_.sizes().x() + 1);
  const int top = y & -kTile;
  for (auto tile = tiles_.lower_bound({top, INT32_MIN});
       tile != tiles_.end() && tile->first.first == top; ++tile) {
    for (int x = 0; x < kTile; ++x) {
      const int column = tile->first.second + x - bounds_.min().x();
      if (column < 0 || column >= std::ssize(row)) continue;
      const Pixel& pixel = tile->second[(y - top) * kTile + x];
      // The lane must not nibble through a wall where that has few points.
      const bool is_mended = pixel.travel == Travel::kBeside && std::popcount(pixel.heights) > 1 &&
                             IsInGap({tile->first.second + x, y});
      row[column] = is_mended ? State::kOccupied : pixel.state();
    }
  }
  return row;
}

void ObstacleGrid::Write(const Path& yaml) const {
  const Path image = Path(yaml).replace_extension(".pgm");
  WholeFile file(image);
  file.Write(fmt::format("P5\n{} {}\n255\n", bounds_.sizes().x() + 1, bounds_.sizes().y() + 1));
  for (int y = bounds_.max().y(); y >= bounds_.min().y(); --y) {
    constexpr std::array<uint8_t, 3> kGreys = {205, 254, 0};
    std::vector<uint8_t> greys;
    for (const State state : Row(y)) greys.push_back(kGreys[std::to_underlying(state)]);
    file.Write(AsBytes(greys));
  }
  file.Finish();
  YAML::Emitter name;
  name << image.filename().string();
  // With a higher free_thresh, map_server would read unknown pixels as free.
  WriteFile(yaml,
            fmt::format("image: {}\nmode: trinary\nresolution: {:f}\norigin: [{:f}, {:f}, 0.0]\n"
                        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n",
                        name.c_str(), pixel_m_, bounds_.min().x() * pixel_m_,
                        bounds_.min().y() * pixel_m_));
}

}  // namespace cairn
