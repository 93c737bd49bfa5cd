#include "bench/limits.h"

#include <chrono>

#include "semantics/kernels.h"
#include "semantics/pointnet.h"

namespace cairn {
namespace {

template <class Work>
double FastestMs(const Work& work) {
  std::chrono::duration<double, std::milli> least{1e9};
  for (int trial = 0; trial < 50; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    work();
    benchmark::ClobberMemory();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

// A PointNet backend that counts the layers' multiply-adds.
struct CountingBackend {
  struct Tensor {
    size_t rows = 0;
    size_t width = 0;
    size_t weighted_rows = rows;  // Weights act before an interpolation.
  };

  static Tensor Input(const std::vector<float>& values, size_t columns) {
    return {values.size() / columns, columns};
  }
  static Tensor Keep(const Tensor& x) { return x; }
  static Tensor Max(const Tensor& x, const Groups& groups) { return {groups.size(), x.width}; }
  static Tensor Interpolate(const Tensor& x, const Groups& groups) {
    return {groups.size(), x.width, x.rows};
  }
  static Tensor Recentre(const Tensor& x, const Tensor& /*positions*/, float /*scale*/) {
    return x;
  }
  Tensor Dense(std::initializer_list<Tensor> parts, size_t outputs, Activation /*activation*/) {
    for (const Tensor& part : parts) count += part.weighted_rows * part.width * outputs;
    return {parts.begin()->rows, outputs};
  }

  size_t count = 0;
};

}  // namespace

void ReportTrafficLimit(benchmark::State& state, size_t bytes) {
  const std::vector<char> from(bytes, 1);
  std::vector<char> to(bytes);
  benchmark::DoNotOptimize(to.data());
  state.counters["MB"] = 1e-6 * static_cast<double>(bytes);
  state.counters["limit_ms"] = FastestMs([&] { to = from; });
}

void ReportArithmeticLimit(benchmark::State& state, const NetworkInput& input, int classes) {
  CountingBackend backend;
  PointNet(backend, input, classes);
  constexpr size_t kSide = 192;
  const std::vector<float> ones(kSide * kSide, 1);
  std::vector<float> result(ones.size());
  const kernels::Rows rows{ones.data(), kSide};
  const double layer_ms = FastestMs(
      [&] { kernels::Dense(rows, {&rows, 1}, ones.data(), true, {result.data(), kSide, kSide}); });
  state.counters["multiply_adds"] = static_cast<double>(backend.count);
  state.counters["limit_ms"] =
      layer_ms * static_cast<double>(backend.count) / (kSide * kSide * kSide);
}

}  // namespace cairn
