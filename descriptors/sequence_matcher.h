#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

namespace cairn {

// Replaces each score of a row by how many standard deviations it lies above those around it, as
// SeqSLAM does (Milford and Wyeth, 2012). So no query, and no stretch of places, is alike to all.
void NormalizeLocally(std::span<float> row);

// Sequence matching: replaces each score by the best sum along a short line that ends in it, over
// the root of its length. The lines run along the matrix's diagonals, forward and reversed, at
// about the same speed. What is summed is the excess over each row's mean, so that by chance a
// short line scores as a long one does, and a return counts from its first frame.
class SequenceMatcher {
 public:
  // A `length` of 1 changes nothing.
  explicit SequenceMatcher(size_t length) : length_(length) {}

  // Takes the matrix's rows in order.
  void Apply(std::vector<float>& row);

 private:
  size_t length_;
  std::deque<std::vector<float>> rows_;  // The newest first.
};

}  // namespace cairn
