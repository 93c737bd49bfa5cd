#pragma once

#include <vector>

#include "io/files.h"

namespace cairn {

// Streams a square float32 matrix, row by row, into NumPy's format 1.0.
class NpyWriter {
 public:
  NpyWriter(const Path& path, size_t size);

  void AddRow(const std::vector<float>& row) { file_.Write(AsBytes(row)); }
  void Finish() { file_.Finish(); }

 private:
  WholeFile file_;
};

}  // namespace cairn
