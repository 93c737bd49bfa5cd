#pragma once

#include <Eigen/Core>
#include <string>
#include <string_view>

#include "semantics/network.h"

namespace cairn {

// PointNet++'s features of the 3.2 m voxels around a place.
struct LocalFeatures {
  static constexpr int kLevel = 4;
  static constexpr int kSize = kWidths[kLevel];
  static constexpr float kRangeM = 40;

  // The points are in the place's level frame.
  static LocalFeatures Of(const Scan& points, const Network& network);

  Eigen::MatrixXf values;  // A column for each voxel.
  // They fade with range, so that the descriptor doesn't jump when something comes into view.
  Eigen::RowVectorXf weights;
};

// A NetVLAD layer (Arandjelović and others, 2016), as PointNetVLAD (Uy and Lee, 2018) puts it on
// points, with PCA whitening. docs/formats.md describes the file.
struct NetVlad {
  static constexpr int kDimensions = 32;
  static constexpr int kClusters = 32;
  static constexpr int kPooled = kDimensions * kClusters;
  static constexpr int kSize = 128;
  static constexpr size_t kMaxFileBytes = size_t{1} << 20;

  // What Pool works out on its way, which training needs too.
  struct Pass {
    Eigen::MatrixXf local;       // Projected features of unit length, a column each.
    Eigen::RowVectorXf lengths;  // What they were divided by.
    Eigen::MatrixXf shares;      // Of each feature in each cluster. A column sums to 1.
    Eigen::MatrixXf residuals;   // For each cluster, their weighted sum at unit length.
    Eigen::RowVectorXf residual_lengths;

    Eigen::VectorXf Pooled() const { return residuals.reshaped() / std::sqrt(float{kClusters}); }
  };

  // The weights in models/, which are compiled into the library. They go with the built-in model.
  static NetVlad BuiltIn();
  // Throws if the bytes are damaged, or of another version or shape.
  static NetVlad Parse(std::string_view bytes);
  std::string Serialize() const;

  Pass Pool(const LocalFeatures& features) const;
  // Of unit length. Alike places have a high dot product.
  Eigen::VectorXf Describe(const LocalFeatures& features) const;

  uint32_t model_checksum = 0;  // Of the PointNet++ whose features it has learnt from.
  // The last column of each of these three is its bias.
  Eigen::MatrixXf projection = Eigen::MatrixXf::Zero(kDimensions, LocalFeatures::kSize + 1);
  Eigen::MatrixXf assignment = Eigen::MatrixXf::Zero(kClusters, kDimensions + 1);
  Eigen::MatrixXf whitening = Eigen::MatrixXf::Zero(kSize, kPooled + 1);
  Eigen::MatrixXf centres = Eigen::MatrixXf::Zero(kDimensions, kClusters);
};

uint32_t ChecksumOf(const Model& model);

}  // namespace cairn
