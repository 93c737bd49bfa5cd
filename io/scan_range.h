#pragma once

#include <algorithm>
#include <vector>

#include "cairn/recording.h"
#include "io/files.h"

namespace cairn {

// Throws, naming `source`, if none is in the range.
template <class T>
std::vector<T> Select(const ScanRange& range, const std::vector<T>& all, const Path& source) {
  const size_t stop = std::min(range.end.value_or(all.size()), all.size());
  if (range.first >= stop) {
    throw FileError(source, "has " + std::to_string(all.size()) + " entries, and none is selected");
  }
  return {all.data() + range.first, all.data() + stop};
}

// The same for a list that must have an entry for each of `scans`.
template <class T>
std::vector<T> SelectPerScan(const ScanRange& range, const std::vector<T>& all, size_t scans,
                             const Path& source, const std::string& what) {
  if (all.size() != scans) {
    throw FileError(source, "has " + std::to_string(all.size()) + " " + what + " for " +
                                std::to_string(scans) + " scans");
  }
  return Select(range, all, source);
}

}  // namespace cairn
