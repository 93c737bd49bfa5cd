#include "io/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "io/number_table.h"

namespace cairn {
namespace {

// Levenshtein's.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({changed, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(std::string_view typed, std::span<const std::string> known) {
  const std::string word = Lowercase(std::string(typed));
  size_t least = std::clamp<size_t>(word.size() / 3, 2, 4) + 1;
  std::string hint;
  for (const std::string& other : known) {
    // A key is often typed without its section.
    const size_t distance = std::min(EditDistance(word, other),
                                     1 + EditDistance(word, other.substr(other.find('.') + 1)));
    if (distance >= least) continue;
    least = distance;
    hint = "; did you mean '" + other + "'?";
  }
  return hint;
}

}  // namespace cairn
