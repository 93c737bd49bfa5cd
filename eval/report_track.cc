#include "eval/report_track.h"

#include <cmath>
#include <utility>

#include "io/result_files.h"

namespace cairn {

void ReportTrack::Add(const ScanResult& scan) {
  constexpr size_t kMostSamples = 6000;
  constexpr size_t kMostStretches = 2000;
  const auto worse = [](const Sample& a, const Sample& b) {
    return std::pair(a.state, -a.fit) < std::pair(b.state, -b.fit) ? b : a;
  };
  if (scans_ == 0) first_map_from_odom_ = scan.map_from_scan * scan.odom_from_scan.inverse();
  if (scans_ == kMostSamples * stride_) {
    for (size_t i = 0; i < kMostSamples / 2; ++i)
      samples_[i] = worse(samples_[2 * i], samples_[2 * i + 1]);
    samples_.resize(kMostSamples / 2);
    stride_ *= 2;
  }
  const Sample sample{scans_,
                      scan.state,
                      scan.free_axes,
                      scan.fit,
                      scan.time_s,
                      first_map_from_odom_ * scan.odom_from_scan.translation(),
                      scan.map_from_scan.translation()};
  if (scans_ % stride_ == 0) samples_.push_back(sample);
  samples_.back() = worse(samples_.back(), sample);

  if (!stretches_.empty() && stretches_.back().state == scan.state &&
      stretches_.back().last + 1 == scans_) {
    stretches_.back().last = scans_;
  } else if (scan.state != TrackingState::kTracking && stretches_.size() < kMostStretches) {
    stretches_.push_back({scan.state, scans_, scans_});
  }
  ++scans_;
}

void ReportTrack::SetReference(std::span<const Pose> reference, const Pose& map_from_reference) {
  for (Sample& sample : samples_)
    sample.reference = map_from_reference * reference[sample.scan].translation();
}

nlohmann::ordered_json ReportTrack::Columns() const {
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  nlohmann::ordered_json columns = {{"stride", stride_},
                                    {"stretches", nlohmann::ordered_json::array()}};
  const auto append = [&](const char* name, const Eigen::Vector3d& position) {
    for (const double value : position) columns[name].push_back(rounded(value));
  };
  for (const Sample& sample : samples_) {
    columns["scan"].push_back(sample.scan);
    columns["state"].push_back(std::to_underlying(sample.state));
    columns["free_axes"].push_back(sample.free_axes.to_ulong());
    columns["fit"].push_back(rounded(sample.fit));
    columns["time_s"].push_back(rounded(sample.time_s - samples_.front().time_s));
    append("position", sample.position);
    append("odometry", sample.odometry);
    if (sample.reference) append("reference", *sample.reference);
  }
  for (const auto& [state, first, last] : stretches_)
    columns["stretches"].push_back({{"state", NameOf(state)}, {"first", first}, {"last", last}});
  return columns;
}

}  // namespace cairn
