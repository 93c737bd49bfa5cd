#pragma once

#include <tsl/robin_map.h>

#include <bitset>
#include <memory>

#include "geometry/voxel_key.h"

namespace cairn {

// A sparse grid, with a Block for each 8x8x8 voxels that are in use.
template <class Block>
class BlockGrid {
 public:
  // Adds it if need be. The next voxel mostly lies in the same one, which then costs no look-up.
  Block& Open(const Eigen::Vector3i& voxel) {
    if (const VoxelKey key = BlockKey(voxel); last_ == nullptr || key != last_key_) {
      std::unique_ptr<Block>& block = blocks_[key];
      if (!block) block = std::make_unique<Block>();
      last_key_ = key;
      last_ = block.get();
    }
    return *last_;
  }

  const Block* Find(const Eigen::Vector3i& voxel) const {
    const auto block = blocks_.find(BlockKey(voxel));
    return block == blocks_.end() ? nullptr : block->second.get();
  }

  template <class Predicate>
  void EraseIf(const Predicate& is_erased) {
    for (auto block = blocks_.begin(); block != blocks_.end();)
      block = is_erased(*block->second) ? blocks_.erase(block) : std::next(block);
    last_ = nullptr;
  }

  void Clear() {
    blocks_.clear();
    last_ = nullptr;
  }

 private:
  tsl::robin_map<VoxelKey, std::unique_ptr<Block>, VoxelKeyHash> blocks_;
  VoxelKey last_key_ = 0;
  Block* last_ = nullptr;
};

class VoxelSet {
 public:
  // Whether the voxel is new.
  bool Insert(const Eigen::Vector3i& voxel) {
    auto bit = bits_.Open(voxel)[SlotInBlock(voxel)];
    const bool is_new = !bit;
    bit = true;
    return is_new;
  }

  bool Contains(const Eigen::Vector3i& voxel) const {
    const auto* block = bits_.Find(voxel);
    return block != nullptr && (*block)[SlotInBlock(voxel)];
  }

  void Clear() { bits_.Clear(); }

 private:
  BlockGrid<std::bitset<kBlockVoxels>> bits_;
};

}  // namespace cairn
