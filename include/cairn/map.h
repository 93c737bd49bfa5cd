#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cairn/recording.h"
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

// A box in the map frame, from x, y of its least and greatest corner, or x, y, z of both.
Eigen::AlignedBox3d RegionOf(std::span<const double> corners);

// A thing that stands in the map.
struct MapObject {
  std::string kind;  // pole, sign, tree or vehicle
  // Its box. That of a pole, a sign or a tree is centred on its stem.
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  Eigen::Vector3d size = Eigen::Vector3d::Zero();  // Length, width and height.
  double yaw = 0;     // Of its length, from -pi/2 to pi/2: front and back are not told apart.
  size_t points = 0;  // Of its stem or its body.
};

struct ObjectChange {
  MapObject object;
  bool has_appeared = false;  // Otherwise it went.
  size_t visit = 0;           // That found it so.
};

// What a camera saw at one moment.
struct Image {
  double time_s = 0;  // On the scans' clock.
  int width = 0;
  int height = 0;
  std::vector<uint8_t> rgb = {};  // Row by row, without distortion.
  // A pinhole's. The camera has x to the right, y down and z ahead.
  Eigen::Matrix3d intrinsics = Eigen::Matrix3d::Identity();
  Pose camera_from_lidar = Pose::Identity();
};

struct ExportOptions {
  double voxel_m = 0;  // Of the cloud, or the obstacle map's pixel. Zero for the default.
  bool cells = false;  // The NDT cells in place of the points.
  // What rises above the ground by more than the first and less than the second is an obstacle.
  double min_height_m = 0.25;
  double max_height_m = 2;
  bool mesh = false;                      // Triangles in place of the points.
  std::vector<std::string> classes = {};  // Only these, by name or id.
  std::optional<Eigen::AlignedBox3d> region = {};
  // For ExportRecording, to colour the points: the image nearest to a scan, if there is one.
  std::function<std::optional<Image>(size_t scan, double time_s)> images = {};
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
  // One of those poses.
  Pose MapFromScan(size_t scan) const;
  // The scans at which the nodes stand.
  std::vector<size_t> NodeScans() const;
  // The thinned, labelled scan of one of those, in its own frame.
  Scan NodeCloud(size_t scan) const;
  // How alike their places are, all against all; of an even sample if there are more than `most`.
  Eigen::MatrixXf NodeSimilarity(size_t most) const;
  // The id and name of each class.
  std::vector<std::pair<uint16_t, std::string>> Classes() const;

  // One point per voxel, without what was seen to move, a part of the map at a time.
  // Positions are relative to `origin`: floats are too coarse for a map in UTM.
  void ReadPoints(double voxel_m, const std::function<void(std::span<const MapPoint>)>& take,
                  const Eigen::Vector3d& origin = Eigen::Vector3d::Zero()) const;
  void ReadCells(const std::function<void(std::span<const MapCell>)>& take,
                 const Eigen::Vector3d& origin = Eigen::Vector3d::Zero()) const;

  // Poles, signs, trees and parked vehicles.
  std::vector<MapObject> Objects() const;

  // By the file's ending: .pcd, .ply, .las or .laz; .yaml with a .pgm for Nav2; or the objects, as
  // .csv or .geojson. It is written whole or not at all.
  void Export(const std::filesystem::path& file, const ExportOptions& options = {}) const;
  // All that Export would write: for Nav2, two files for each level.
  std::vector<std::filesystem::path> ExportedFiles(const std::filesystem::path& file) const;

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

// The objects that appeared and went, in a map that was merged from `parts` or extends them. Each
// part is a visit, and so is an extension.
std::vector<ObjectChange> FindChanges(const std::filesystem::path& map,
                                      std::span<const std::filesystem::path> parts);

// What follows reads a map or a cloud, and leaves it as it is. `map_file` must not exist yet, and
// appears only once it is whole.

// How much of the work is done, from 0 to 1. It may throw, to give up.
using ProgressSink = std::function<void(double share)>;

// Writes every point of the recording that the map was made from, as it was corrected and placed.
// `options` should be those of that run.
void ExportRecording(const std::filesystem::path& map, const Recording& recording,
                     const std::filesystem::path& file, const ExportOptions& export_options = {},
                     const Options& options = {}, const ProgressSink& progress = {});

// Adjusts all scans of that recording together, and builds the map anew. `imu_poses` gets the
// lidar's pose at each reading of any IMU.
SlamResult RefineMap(const std::filesystem::path& map, const Recording& recording,
                     const std::filesystem::path& map_file, const Options& options = {},
                     const ProgressSink& progress = {}, const Slam::PoseSink& imu_poses = {});

// Makes a map from a .pcd, .ply, .las or .laz cloud, in its own frame: metres, with z up.
MapInfo ImportCloud(const std::filesystem::path& cloud, const std::filesystem::path& map_file,
                    const Options& options = {}, const ProgressSink& progress = {});

// They are made in this order. A loop is named by its two scans.
struct MapEdits {
  std::vector<std::pair<size_t, size_t>> remove_loops = {};
  std::vector<std::pair<size_t, size_t>> add_loops = {};
  bool level = false;             // Rotates the map about its first scan, until its ground is.
  std::optional<Pose> move = {};  // new_from_old
  std::optional<Eigen::AlignedBox3d> crop = {};
};

struct EditResult {
  SlamResult result;
  Pose camera_from_lidar = Pose::Identity();
};

EditResult EditMap(const std::filesystem::path& map, const MapEdits& edits,
                   const std::filesystem::path& map_file, const Options& options = {});

}  // namespace cairn
