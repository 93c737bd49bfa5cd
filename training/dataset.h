#pragma once

#include <vector>

#include "io/sequence.h"
#include "training/targets.h"
#include "util/random.h"

namespace cairn {

// Labelled scans, read from disk as they are drawn.
class Dataset {
 public:
  explicit Dataset(Targets targets) : targets_(std::move(targets)) {}

  // The sequences together get `share` of the draws. Neighbouring scans show much the same, so
  // among them each counts by the root of its length. Without a share, that is all that counts.
  void Add(const std::vector<Sequence>& sequences, std::optional<float> share = {});

  const Targets& targets() const { return targets_; }
  bool empty() const { return sequences_.empty(); }
  bool has_intensity() const { return !empty() && lit_weights_.back() > 0; }
  const std::vector<Sequence>& sequences() const { return sequences_; }

  // With the targets' ids. With `lit`, from the sequences that have intensity alone.
  Scan Draw(Random& random, bool lit = false) const;

  // Each target's share of the labelled voxels, estimated from some draws.
  std::vector<float> TargetShares() const;

 private:
  Targets targets_;
  std::vector<Sequence> sequences_;
  // Running sums over the sequences.
  std::vector<float> weights_;
  std::vector<float> lit_weights_;
};

// That of its folder.
std::string NameOf(const Sequence& sequence);

// The labelled sequences at `path`: itself, or those in it or in its sequences/ folder.
std::vector<Sequence> FindSequences(const Path& path);

}  // namespace cairn
