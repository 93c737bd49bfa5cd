#include "ndt/pair_cost.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ndt/pair_cost.cc"
#include <hwy/foreach_target.h>  // Must come first.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, Pairs::kChunk>;
using Vec = hn::Vec<Tag>;
constexpr Tag kTag;

// A 3-vector and a 3x3 matrix in each lane.
struct Triple {
  Vec at[3];
};
struct Matrix {
  Triple row[3];
};

HWY_INLINE Vec Dot(const Triple& a, const Triple& b) {
  return hn::MulAdd(a.at[0], b.at[0], hn::MulAdd(a.at[1], b.at[1], a.at[2] * b.at[2]));
}

HWY_INLINE Triple Cross(const Triple& a, const Triple& b) {
  return {hn::MulSub(a.at[1], b.at[2], a.at[2] * b.at[1]),
          hn::MulSub(a.at[2], b.at[0], a.at[0] * b.at[2]),
          hn::MulSub(a.at[0], b.at[1], a.at[1] * b.at[0])};
}

HWY_INLINE Triple Plus(const Triple& a, const Triple& b) {
  return {a.at[0] + b.at[0], a.at[1] + b.at[1], a.at[2] + b.at[2]};
}

HWY_INLINE Triple Minus(const Triple& a, const Triple& b) {
  return {a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]};
}

HWY_INLINE Triple Scaled(const Triple& a, Vec s) { return {a.at[0] * s, a.at[1] * s, a.at[2] * s}; }

HWY_INLINE Triple Times(const Matrix& m, const Triple& v) {
  return {Dot(m.row[0], v), Dot(m.row[1], v), Dot(m.row[2], v)};
}

HWY_INLINE Triple Broadcast(const Eigen::Vector3f& v) {
  return {hn::Set(kTag, v.x()), hn::Set(kTag, v.y()), hn::Set(kTag, v.z())};
}

HWY_INLINE Vec Load(const float* lane, size_t column) {
  return hn::LoadU(kTag, lane + column * Pairs::kChunk);
}

HWY_INLINE Triple LoadMean(const float* lane, size_t column) {
  return {Load(lane, column), Load(lane, column + 1), Load(lane, column + 2)};
}

HWY_INLINE Matrix LoadCovariance(const float* lane, size_t column) {
  const Triple a = LoadMean(lane, column);
  const Triple b = LoadMean(lane, column + 3);
  return {a, {a.at[1], b.at[0], b.at[1]}, {a.at[2], b.at[1], b.at[2]}};
}

HWY_INLINE Matrix InverseOfSymmetric(const Matrix& m) {
  const Triple first = Cross(m.row[1], m.row[2]);
  const Vec scale = hn::Set(kTag, 1.F) / Dot(first, m.row[0]);
  return {Scaled(first, scale), Scaled(Cross(m.row[2], m.row[0]), scale),
          Scaled(Cross(m.row[0], m.row[1]), scale)};
}

HWY_INLINE double Total(Vec v) { return hn::GetLane(hn::SumOfLanes(kTag, v)); }

struct Sums {
  Vec score;
  Triple shift;  // The gradient's halves.
  Triple rotation;
  Matrix shift_shift;  // The Hessian's blocks.
  Matrix shift_rotation;
  Matrix rotation_rotation;
};

HWY_INLINE void AddPairs(const float* lane, const Matrix& rotation, const Triple& translation,
                         Vec inverse_k, int phase_power, Sums& sums) {
  const Triple mean = LoadMean(lane, Pairs::kSourceMean);
  const Matrix source = LoadCovariance(lane, Pairs::kSourceCovariance);
  const Matrix target = LoadCovariance(lane, Pairs::kTargetCovariance);
  Matrix joint{};
  for (int i = 0; i < 3; ++i) {
    joint.row[i] = Plus(source.row[i], Times(rotation, Times(target, rotation.row[i])));
  }
  const Matrix information = InverseOfSymmetric(joint);
  const Triple residual =
      Minus(mean, Plus(Times(rotation, LoadMean(lane, Pairs::kTargetMean)), translation));
  const Triple weighted = Times(information, residual);
  const Vec one = hn::Set(kTag, 1.F);
  const Vec score = one / hn::MulAdd(hn::Abs(Dot(residual, weighted)), inverse_k, one);
  Vec weight = score * Load(lane, Pairs::kWeight);
  for (int i = 0; i < phase_power; ++i) weight = weight * Load(lane, Pairs::kPhase);
  sums.score = sums.score + weight;
  weight = weight * score;

  // Rotating the source also rotates its covariance. In the gradient, that shortens the lever.
  const Triple lever = Minus(mean, Times(source, weighted));
  const Triple gradient = Scaled(weighted, weight);
  sums.shift = Plus(sums.shift, gradient);
  sums.rotation = Plus(sums.rotation, Cross(lever, gradient));
  Matrix mixed{};
  for (int i = 0; i < 3; ++i) {
    const Triple row = Scaled(information.row[i], weight);
    mixed.row[i] = Cross(lever, row);
    sums.shift_shift.row[i] = Plus(sums.shift_shift.row[i], row);
    sums.shift_rotation.row[i] = Plus(sums.shift_rotation.row[i], mixed.row[i]);
  }
  for (int i = 0; i < 3; ++i) {
    const Triple column = {mixed.row[0].at[i], mixed.row[1].at[i], mixed.row[2].at[i]};
    sums.rotation_rotation.row[i] = Plus(sums.rotation_rotation.row[i], Cross(lever, column));
  }
}

void Evaluate(const Pairs& pairs, const Eigen::Isometry3f& source_from_target, float k,
              int phase_power, PairCost& cost) {
  Matrix rotation{};
  for (int i = 0; i < 3; ++i) rotation.row[i] = Broadcast(source_from_target.linear().row(i));
  const Triple translation = Broadcast(source_from_target.translation());
  const Triple zero = Broadcast({0, 0, 0});
  const Matrix zeros = {zero, zero, zero};
  Sums sums = {hn::Zero(kTag), zero, zero, zeros, zeros, zeros};
  const std::vector<float>& values = pairs.values();
  for (size_t chunk = 0; chunk < values.size(); chunk += Pairs::kChunk * Pairs::kColumns) {
    for (size_t lane = 0; lane < Pairs::kChunk; lane += hn::Lanes(kTag)) {
      AddPairs(&values[chunk + lane], rotation, translation, hn::Set(kTag, 1 / k), phase_power,
               sums);
    }
  }
  cost.score = Total(sums.score);
  for (int i = 0; i < 3; ++i) {
    cost.gradient[i] = Total(sums.shift.at[i]);
    cost.gradient[i + 3] = Total(sums.rotation.at[i]);
    for (int j = 0; j < 3; ++j) {
      cost.hessian(i, j) = Total(sums.shift_shift.row[i].at[j]);
      cost.hessian(i, j + 3) = cost.hessian(j + 3, i) = Total(sums.shift_rotation.row[i].at[j]);
      cost.hessian(i + 3, j + 3) = Total(sums.rotation_rotation.row[i].at[j]);
    }
  }
}

}  // namespace cairn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn {

HWY_EXPORT(Evaluate);

void Pairs::Add(const Pair& pair) {
  constexpr size_t kChunkValues = kChunk * kColumns;
  if (size_ % kChunk == 0) {
    // Unused lanes have no weight, and a covariance that can be inverted.
    values_.resize(values_.size() + kChunkValues, 0);
    for (const size_t diagonal : {0, 3, 5}) {
      std::fill_n(&values_[values_.size() - kChunkValues + (kTargetCovariance + diagonal) * kChunk],
                  kChunk, 1.F);
    }
  }
  float* lane = &values_[values_.size() - kChunkValues + size_++ % kChunk];
  const auto put = [lane](size_t column, const auto& vector) {
    for (int i = 0; i < vector.size(); ++i) lane[(column + i) * kChunk] = vector[i];
  };
  put(kSourceMean, pair.source_mean);
  put(kSourceCovariance, pair.source_covariance);
  put(kTargetMean, pair.target_mean);
  put(kTargetCovariance, pair.target_covariance);
  lane[kPhase * kChunk] = pair.phase;
  lane[kWeight * kChunk] = pair.weight;
}

Pair Pairs::operator[](size_t index) const {
  const Eigen::Map<const Eigen::Matrix<float, kColumns, 1>, 0, Eigen::InnerStride<kChunk>> lane(
      &values_[index / kChunk * kChunk * kColumns + index % kChunk]);
  return {lane.segment<3>(kSourceMean),
          lane.segment<6>(kSourceCovariance),
          lane.segment<3>(kTargetMean),
          lane.segment<6>(kTargetCovariance),
          lane[kPhase],
          lane[kWeight]};
}

PairCost EvaluatePairs(const Pairs& pairs, const Pose& target_from_source, float k,
                       int phase_power) {
  PairCost cost;
  const Eigen::Isometry3f source_from_target = target_from_source.inverse().cast<float>();
  HWY_DYNAMIC_DISPATCH(Evaluate)(pairs, source_from_target, k, phase_power, cost);
  cost.hessian = cost.hessian.selfadjointView<Eigen::Upper>().toDenseMatrix();
  return cost;
}

}  // namespace cairn
#endif
