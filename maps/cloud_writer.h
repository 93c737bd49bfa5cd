#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/files.h"

namespace cairn {

// Streams a binary .pcd or .ply file of points with a position, further floats, a colour and a
// label.
class CloudWriter {
 public:
  CloudWriter(const Path& path, std::vector<std::string> fields);

  // `values` has one for each of the fields.
  void Add(const Eigen::Vector3f& position, std::span<const float> values, uint16_t label);
  void Finish();

 private:
  // Its length doesn't depend on the number of points.
  std::string Header() const;

  bool is_ply_;
  std::vector<std::string> fields_;
  WholeFile file_;
  std::string rows_;
  size_t count_ = 0;
};

}  // namespace cairn
