#pragma once

#include <array>
#include <span>

#include "cairn/pose.h"
#include "geometry/block_grid.h"
#include "ndt/downsampled_scan.h"

namespace cairn {

// Fuses the class probabilities of all recent views, in voxels of the odom frame. Each holds the
// class with the highest log odds, and by how much it leads.
class ClassVotes {
 public:
  ClassVotes();

  void Add(std::span<const ScanPoint> points, const Pose& odom_from_scan);

  // What the views so far make of a point that lies here. It may be kAnyClass or kIgnored.
  Label LabelOf(const ScanPoint& point, const Eigen::Vector3f& in_odom);

  // Lets go of what has long not been seen.
  void Forget();

 private:
  static constexpr size_t kViews = 20;  // For so many, what is not seen is remembered.

  struct Tally {
    Label leader = kAnyClass;
    uint8_t lead = 0;
  };

  class Grid {
   public:
    explicit Grid(float voxel_m) : voxels_per_m_(1 / voxel_m) {}

    void Add(const Eigen::Vector3f& position, const ClassVote& vote, size_t view);
    Tally At(const Eigen::Vector3f& position);
    void ForgetBefore(size_t view);

   private:
    struct Block {
      std::array<Tally, kBlockVoxels> tallies;
      size_t last_view = 0;
    };

    float voxels_per_m_;
    BlockGrid<Block> blocks_;
  };

  // The coarse one serves where the views are too thin to meet in a fine voxel.
  std::array<Grid, 2> grids_;
  size_t views_ = kViews;
  size_t last_vote_ = 0;  // The last view that had any.
};

}  // namespace cairn
