#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/files.h"

namespace cairn {

// Streams a binary .pcd or .ply file of points with a position, further floats, a colour and a
// label. Positions are doubles if `is_precise`.
class CloudWriter {
 public:
  CloudWriter(const Path& path, std::vector<std::string> fields, bool is_precise);

  // `values` has one for each of the fields.
  void Add(const Eigen::Vector3d& position, std::span<const float> values, uint16_t label,
           uint32_t rgb);
  // For .ply, after all points: three of their indices.
  void AddTriangle(const std::array<int32_t, 3>& corners);
  void Finish();

 private:
  // Its length doesn't depend on the number of points or triangles.
  std::string Header() const;
  void Append(const void* bytes, size_t size);

  bool is_ply_;
  bool is_precise_;
  std::vector<std::string> fields_;
  WholeFile file_;
  std::string rows_;
  size_t count_ = 0;
  size_t triangles_ = 0;
};

}  // namespace cairn
