#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cairn {

// "; did you mean 'X'?" for the known word that a mistyped one is near, or nothing.
std::string DidYouMean(std::string_view typed, std::span<const std::string> known);

}  // namespace cairn
