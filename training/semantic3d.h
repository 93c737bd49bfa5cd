#pragma once

#include <vector>

#include "io/files.h"

namespace cairn {

// The Semantic3D clouds at `path`: itself, or the .txt files in it that have a .labels beside them.
std::vector<Path> FindSemantic3d(const Path& path);

// Cuts a Semantic3D cloud into square blocks, thinned to the density of a lidar's scan, and writes
// those that have labels as a KITTI-style folder. It reads the text as a stream.
void CutIntoBlocks(const Path& cloud, const Path& folder);

}  // namespace cairn
