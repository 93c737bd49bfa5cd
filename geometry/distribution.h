#pragma once

#include <Eigen/Geometry>

namespace cairn {

// The upper triangle of a symmetric matrix: xx, xy, xz, yy, yz, zz.
using Symmetric3f = Eigen::Array<float, 6, 1>;

inline Symmetric3f Outer(const Eigen::Vector3f& v) {
  return {v.x() * v.x(), v.x() * v.y(), v.x() * v.z(), v.y() * v.y(), v.y() * v.z(), v.z() * v.z()};
}

// s += weight * Outer(v). It is spelt out, so that the sums stay in registers: Eigen would
// store the products one by one and load them four at once, which stalls the processor.
inline void AddOuter(const Eigen::Vector3f& v, float weight, Symmetric3f& s) {
  const float x = v.x();
  const float y = v.y();
  const float z = v.z();
  s[0] += weight * x * x;
  s[1] += weight * x * y;
  s[2] += weight * x * z;
  s[3] += weight * y * y;
  s[4] += weight * y * z;
  s[5] += weight * z * z;
}

inline void AddTo(const Symmetric3f& more, Symmetric3f& s) {
#pragma GCC unroll 6
  for (int i = 0; i < 6; ++i) s[i] += more[i];
}

inline Symmetric3f Ball(float variance) { return {variance, 0, 0, variance, 0, variance}; }

inline Eigen::Matrix3f Unpack(const Symmetric3f& s) {
  Eigen::Matrix3f m;
  m << s[0], s[1], s[2], s[1], s[3], s[4], s[2], s[4], s[5];
  return m;
}

inline Symmetric3f Pack(const Eigen::Matrix3f& m) {
  return {m(0, 0), m(0, 1), m(0, 2), m(1, 1), m(1, 2), m(2, 2)};
}

// The normal distribution of a set of points, updated recursively.
struct Distribution {
  Eigen::Vector3f mean = Eigen::Vector3f::Zero();
  float count = 0;
  Symmetric3f scatter = Symmetric3f::Zero();  // Sum of (p - mean)(p - mean)^T.

  // Pools `weight` points that all lie at `point`.
  void Add(const Eigen::Vector3f& point, float weight = 1) {
    const Eigen::Vector3f offset = point - mean;
    const float share = weight / (count + weight);
    AddOuter(offset, count * share, scatter);
    mean += offset * share;
    count += weight;
  }

  void Merge(const Distribution& other) {
    Add(other.mean, other.count);
    AddTo(other.scatter, scatter);
  }

  Symmetric3f Covariance() const { return scatter * (1 / count); }

  Distribution Transformed(const Eigen::Isometry3f& pose) const {
    return {pose * mean, count, Pack(pose.linear() * Unpack(scatter) * pose.linear().transpose())};
  }
};

// Pools many points faster than a Distribution: sums about one of them keep their precision, and
// need no division for each.
class Moments {
 public:
  explicit Moments(const Eigen::Vector3f& origin) : origin_(origin) {}

  void Add(const Eigen::Vector3f& point, float weight = 1) {
    const Eigen::Vector3f offset = point - origin_;
    count_ += weight;
    sum_ += weight * offset;
    AddOuter(offset, weight, squares_);
  }

  void Merge(const Distribution& other) {
    Add(other.mean, other.count);
    AddTo(other.scatter, squares_);
  }

  void WriteTo(Distribution& shape) const {
    const float share = 1 / count_;
    shape.mean = origin_ + share * sum_;
    shape.count = count_;
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) shape.scatter[i] = squares_[i];
    AddOuter(sum_, -share, shape.scatter);
  }

 private:
  Eigen::Vector3f origin_;
  float count_ = 0;
  Eigen::Vector3f sum_ = Eigen::Vector3f::Zero();
  Symmetric3f squares_{0, 0, 0, 0, 0, 0};
};

}  // namespace cairn
