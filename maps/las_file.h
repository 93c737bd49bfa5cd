#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/cloud_files.h"
#include "maps/saved_map.h"

namespace cairn {

// Streams a .las or .laz file of ASPRS LAS 1.4, with point format 6, or 7 if it is painted, and the
// class id as the extra field `label`.
class LasWriter {
 public:
  // `crs` is WKT, or empty.
  LasWriter(const Path& path, const ClassSet& classes, std::string crs, bool is_painted);
  ~LasWriter();

  void Add(std::span<const PlacedPoint> points);
  void Finish();

 private:
  std::string Header() const;

  Path path_;
  const ClassSet& classes_;
  std::string crs_;
  bool is_painted_;
  Path uncompressed_;  // For a .laz, until it is finished.
  std::optional<WholeFile> file_;
  Eigen::Vector3d offset_ = Eigen::Vector3d::Zero();
  Eigen::AlignedBox3i bounds_;
  float intensity_scale_ = 0;
  uint64_t count_ = 0;
};

// Streams a .las or .laz file of any version.
void ReadLasFile(const Path& path, const CloudSink& take);
// Its CRS, if it has one as WKT.
std::string ReadLasCrs(const Path& path);

}  // namespace cairn
