#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cairn/slam.h"

namespace cairn {

struct MapInfo {
  int version = 0;
  size_t scans = 0;
  size_t nodes = 0;
  size_t loops = 0;
  size_t parts = 0;  // That no loop connects.
  size_t cells = 0;
  size_t points = 0;
  double travel_m = 0;
  double cell_m = 0;
  double point_voxel_m = 0;
  std::vector<std::string> classes;
  Eigen::AlignedBox3d bounds;  // Of the trajectory.
};

// In the map frame. A label is a class id, as in Scan; 0 is unlabelled.
struct MapPoint {
  Eigen::Vector3f position;
  float intensity = 0;
  uint16_t label = 0;
};

struct MapCell {
  Eigen::Vector3f mean;
  Eigen::Matrix3f covariance;
  float points = 0;
  float occupancy = 0;  // Log-odds.
  uint16_t label = 0;
};

struct ExportOptions {
  double voxel_m = 0;  // Of the cloud, or the obstacle map's pixel. Zero for the default.
  bool cells = false;  // The NDT cells in place of the points.
  // What rises above the ground by more than the first and less than the second is an obstacle.
  double min_height_m = 0.25;
  double max_height_m = 2;
};

// A saved map, as it was when it was opened. It is never written to.
class Map {
 public:
  explicit Map(const std::filesystem::path& path);
  ~Map();
  Map(Map&&) noexcept;
  Map& operator=(Map&&) noexcept;

  // Whether a file begins as a map does.
  static bool IsMap(const std::filesystem::path& path);

  // Reads and checks the whole file.
  MapInfo Describe() const;

  // Each scan's time, state and poses, and the loops: from `first_scan` on, and numbered from
  // there.
  SlamResult Trajectory(size_t first_scan = 0) const;
  // The scans at which the nodes stand.
  std::vector<size_t> NodeScans() const;
  // The thinned, labelled scan of one of those, in its own frame.
  Scan NodeCloud(size_t scan) const;
  // How alike their places are, all against all; of an even sample if there are more than `most`.
  Eigen::MatrixXf NodeSimilarity(size_t most) const;
  // The id and name of each class.
  std::vector<std::pair<uint16_t, std::string>> Classes() const;

  // One point per voxel, without what was seen to move, a part of the map at a time.
  void ReadPoints(double voxel_m, const std::function<void(std::span<const MapPoint>)>& take) const;
  void ReadCells(const std::function<void(std::span<const MapCell>)>& take) const;

  // By the file's ending: .pcd or .ply, or .yaml with a .pgm for Nav2. It is written whole or not
  // at all.
  void Export(const std::filesystem::path& file, const ExportOptions& options = {}) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

struct MergeResult {
  SlamResult result;  // The maps' scans one after another.
  // For each map, the first that loops connect it with. Groups lie side by side.
  std::vector<size_t> groups;
  Pose camera_from_lidar = Pose::Identity();  // The first map's.
};

// Joins maps by their loops, in the frame of the first. `map_file` must not exist yet.
MergeResult MergeMaps(std::span<const std::filesystem::path> maps,
                      const std::filesystem::path& map_file, const Options& options = {});

}  // namespace cairn
