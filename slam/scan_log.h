#pragma once

#include <vector>

#include "io/spool.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// The first scans of a run as they were before odometry, for mapping them again.
class ScanLog {
 public:
  size_t size() const { return offsets_.size(); }
  bool is_full() const { return size() >= kMostScans || spool_.size() >= kMostBytes; }

  void Add(const DownsampledScan& scan) {
    offsets_.push_back(spool_.size());
    ForEachField(scan, [&](const auto& field) { spool_.Put(field); });
  }

  void Read(size_t index, DownsampledScan& scan) const {
    size_t offset = offsets_[index];
    ForEachField(scan, [&](auto& field) { spool_.Get(offset, field); });
  }

 private:
  static constexpr size_t kMostScans = 600;
  static constexpr size_t kMostBytes = size_t{256} << 20;

  template <class Scan, class Visit>
  static void ForEachField(Scan& scan, const Visit& visit) {
    using Facts = std::conditional_t<std::is_const_v<Scan>, const ScanFacts, ScanFacts>;
    visit(static_cast<Facts&>(scan));
    visit(scan.points);
    visit(scan.raw_points);
    visit(scan.imu);
    visit(scan.cells.ground);
    visit(scan.cells.points_per_cell);
    visit(scan.cells.detail);
    for (auto& level : scan.cells) visit(level);
  }

  Spool spool_;
  std::vector<size_t> offsets_;
};

}  // namespace cairn
