#include "submaps/class_votes.h"

#include <algorithm>

namespace cairn {

ClassVotes::ClassVotes() : grids_{Grid(0.4F), Grid(1.2F)} {}

void ClassVotes::Grid::Add(const Eigen::Vector3f& position, const ClassVote& vote, size_t view) {
  const Eigen::Vector3i voxel = VoxelOf(position, voxels_per_m_);
  Block& block = blocks_.Open(voxel);
  block.last_view = view;
  Tally& tally = block.tallies[SlotInBlock(voxel)];
  int lead = tally.lead;
  Vote(vote.label, int{vote.evidence}, tally.leader, lead);
  tally.lead = std::min(lead, UINT8_MAX);
}

ClassVotes::Tally ClassVotes::Grid::At(const Eigen::Vector3f& position) {
  const Eigen::Vector3i voxel = VoxelOf(position, voxels_per_m_);
  return blocks_.Open(voxel).tallies[SlotInBlock(voxel)];
}

void ClassVotes::Grid::ForgetBefore(size_t view) {
  blocks_.EraseIf([&](const Block& block) { return block.last_view < view; });
}

[[gnu::flatten]] void ClassVotes::Add(std::span<const ScanPoint> points,
                                      const Pose& odom_from_scan) {
  const Eigen::Isometry3f pose = odom_from_scan.cast<float>();
  ++views_;
  for (const ScanPoint& point : points) {
    if (point.vote.evidence == 0) continue;
    last_vote_ = views_;
    const Eigen::Vector3f position = pose * point.position;
    for (Grid& grid : grids_) grid.Add(position, point.vote, views_);
  }
}

Label ClassVotes::LabelOf(const ScanPoint& point, const Eigen::Vector3f& in_odom) {
  // A voxel can hold two things, so it outvotes a sure point only by a clear lead.
  constexpr int kClearly = 3;
  if (point.vote.evidence == 0 && (point.label != kAnyClass || views_ >= last_vote_ + kViews))
    return point.label;
  if (point.label != kAnyClass) {
    const Tally tally = grids_.front().At(in_odom);
    return tally.lead > kClearly * point.vote.evidence ? tally.leader : point.label;
  }
  for (Grid& grid : grids_) {
    const Tally tally = grid.At(in_odom);
    if (tally.lead >= ClassVote::kSure) return tally.leader;
  }
  return kAnyClass;
}

void ClassVotes::Forget() {
  for (Grid& grid : grids_) grid.ForgetBefore(views_ - kViews);
}

}  // namespace cairn
