#pragma once

#include <string_view>

#include "cairn/scan.h"

namespace cairn {

// Each takes a whole file, as text or binary, and throws if it is malformed.
void DecodePcd(std::string_view file, Scan& scan);
void DecodePly(std::string_view file, Scan& scan);

}  // namespace cairn
