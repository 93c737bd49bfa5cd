#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace cairn {

// Sequence matching: replaces each score by the best mean along a short line that ends in it. The
// lines run along the matrix's diagonals, forward and reversed, at about the same speed.
class SequenceMatcher {
 public:
  // A `length` of 1 changes nothing.
  explicit SequenceMatcher(size_t length) : length_(length) {}

  // Takes the matrix's rows in order, so a result never depends on later queries.
  void Apply(std::vector<float>& row);

 private:
  size_t length_;
  std::deque<std::vector<float>> rows_;  // The newest first.
};

}  // namespace cairn
