#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace cairn {

// At most so many of the values, evenly spread and in their order.
template <class Values>
auto EvenSample(const Values& all, size_t most) {
  std::vector<typename Values::value_type> sample;
  sample.reserve(most = std::min(most, all.size()));
  for (size_t i = 0; i < most; ++i) sample.push_back(all[i * all.size() / most]);
  return sample;
}

}  // namespace cairn
