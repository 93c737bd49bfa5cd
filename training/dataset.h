#pragma once

#include <string>
#include <vector>

#include "io/sequence.h"
#include "ndt/random.h"
#include "semantics/classes.h"

namespace cairn {

// Labelled scans, read from disk as they are drawn.
class Dataset {
 public:
  explicit Dataset(std::vector<Sequence> sequences);

  bool empty() const { return sequences_.empty(); }
  const std::vector<Sequence>& sequences() const { return sequences_; }

  // Neighbouring scans show much the same, so a sequence is drawn by the root of its length.
  Scan Draw(Random& random) const;

  // Each class's share of the labelled voxels, estimated from some draws.
  std::vector<float> ClassShares(const ClassSet& classes) const;

 private:
  std::vector<Sequence> sequences_;
  std::vector<float> cumulative_weights_;
};

// The labelled sequences at `path`: itself, or those in it or in its sequences/ folder.
std::vector<Sequence> FindSequences(const Path& path);

}  // namespace cairn
