#include "training/semantic3d.h"

#include <fmt/format.h>
#include <tsl/robin_set.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <optional>

#include "geometry/voxel_key.h"
#include "io/number_table.h"
#include "io/sequence.h"
#include "ndt/voxel_cloud.h"

namespace cairn {
namespace {

constexpr float kBlockM = 40;
constexpr float kSpacingM = 0.08F;
constexpr double kMaxExtentM = 50000;

Path LabelsOf(const Path& cloud) { return Path(cloud).replace_extension(".labels"); }

struct Point {
  Eigen::Vector3f position;
  float intensity = 0;
  uint16_t id = 0;
};

// Reads a cloud's text and its labels side by side.
class CloudReader {
 public:
  explicit CloudReader(const Path& cloud) : points_(cloud), labels_(LabelsOf(cloud)) {}

  std::optional<Point> Next() {
    const std::optional<NumberRow> row = points_.Next();
    const std::optional<NumberRow> label = labels_.Next();
    if (row.has_value() != label.has_value()) {
      throw FileError(labels_.path(), fmt::format("has {} labels than there are points",
                                                  row.has_value() ? "fewer" : "more"));
    }
    if (!row || !label) return std::nullopt;
    const double id = label->values.front();
    if (label->values.size() != 1 || id < 0 || id > UINT16_MAX || id != std::floor(id)) {
      throw LineError(labels_.path(), label->line, "is not one whole number from 0 to 65535");
    }
    const std::vector<double>& values = row->values;
    if (values.size() != 3 && values.size() != 4 && values.size() != 7) {
      throw LineError(points_.path(), row->line, "is not x y z, then intensity, then r g b");
    }
    const Eigen::Vector3d position(values.data());
    if (!origin_) origin_ = position;  // Survey coordinates are too large for floats.
    if ((position - *origin_).norm() > kMaxExtentM) {
      throw LineError(points_.path(), row->line, "lies more than 50 km from the first point");
    }
    return Point{(position - *origin_).cast<float>(),
                 values.size() > 3 ? static_cast<float>(values[3]) : 0, static_cast<uint16_t>(id)};
  }

 private:
  NumberReader points_;
  NumberReader labels_;
  std::optional<Eigen::Vector3d> origin_;
};

}  // namespace

std::vector<Path> FindSemantic3d(const Path& path) {
  if (is_regular_file(path)) return {path};
  std::vector<Path> clouds = ListFiles(path, {".txt"});
  std::erase_if(clouds, [](const Path& cloud) { return !exists(LabelsOf(cloud)); });
  return clouds;
}

void CutIntoBlocks(const Path& cloud, const Path& folder) {
  std::map<std::pair<int, int>, Scan> blocks;
  tsl::robin_set<VoxelKey, VoxelKeyHash> taken;
  float darkest = 0;  // Intensities are signed.
  CloudReader reader(cloud);
  while (const std::optional<Point> point = reader.Next()) {
    if (!taken.insert(PackVoxel(VoxelOf(point->position, 1 / kSpacingM))).second) continue;
    const Eigen::Vector3i square = VoxelOf(point->position, 1 / kBlockM);
    Scan& block = blocks[{square.x(), square.y()}];
    if (block.points.size() == kMaxPointsPerScan) continue;
    block.points.push_back(point->position);
    block.intensities.push_back(point->intensity);
    block.labels.push_back(point->id);
    darkest = std::min(darkest, point->intensity);
  }
  size_t written = 0;
  for (auto& [square, block] : blocks) {
    const auto labelled =
        std::ssize(block.labels) - std::count(block.labels.begin(), block.labels.end(), 0);
    if (labelled < static_cast<ptrdiff_t>(kLeastUsableVoxels)) continue;
    auto points = Eigen::Matrix3Xf::Map(block.points.front().data(), 3, std::ssize(block.points));
    points.colwise() -= points.rowwise().mean().eval();
    for (float& intensity : block.intensities) intensity -= darkest;
    WriteScan(folder, written++, block);
  }
  if (written == 0) throw FileError(cloud, "has too few labelled points");
}

}  // namespace cairn
