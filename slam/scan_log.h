#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cairn/error.h"
#include "io/spool.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// The first scans of a run as they were before odometry, for mapping them again.
class ScanLog {
 public:
  // How many scans it is for, once it has filled. It still takes those that are on their way.
  size_t limit() const { return limit_; }

  // A disk without room ends the log, not the run.
  void Add(const DownsampledScan& scan) {
    if (!overflow_.empty()) return overflow_.push_back(scan);
    try {
      const size_t offset = spool_.size();
      spool_.Put<ScanFacts>(scan);
      ForEachField(scan, [&](const auto& field) { spool_.Put(field); });
      offsets_.push_back(offset);
    } catch (const Error&) {
      overflow_.push_back(scan);
    }
    if (offsets_.size() >= kMostScans || spool_.size() >= kMostBytes || !overflow_.empty())
      limit_ = std::min(limit_, offsets_.size() + overflow_.size());
  }

  void Read(size_t index, DownsampledScan& scan) const {
    if (index >= offsets_.size()) {
      scan = overflow_[index - offsets_.size()];
      return;
    }
    size_t offset = offsets_[index];
    // Not in place: the scan's own members may lie in the padding at the end of its base.
    ScanFacts facts;
    spool_.Get(offset, facts);
    static_cast<ScanFacts&>(scan) = facts;
    ForEachField(scan, [&](auto& field) { spool_.Get(offset, field); });
  }

 private:
  static constexpr size_t kMostScans = 600;
  static constexpr size_t kMostBytes = size_t{256} << 20;

  template <class Scan, class Visit>
  static void ForEachField(Scan& scan, const Visit& visit) {
    visit(scan.points);
    visit(scan.raw_points);
    visit(scan.imu);
    visit(scan.fixes);
    visit(scan.cells.ground);
    visit(scan.cells.points_per_cell);
    visit(scan.cells.mean_range_m);
    visit(scan.cells.detail);
    for (auto& level : scan.cells) visit(level);
  }

  size_t limit_ = SIZE_MAX;
  Spool spool_;
  std::vector<size_t> offsets_;
  std::vector<DownsampledScan> overflow_;  // The few that were on their way when the disk filled.
};

}  // namespace cairn
