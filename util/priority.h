#pragma once

#include <sys/resource.h>

namespace cairn {

// For a thread whose work can wait. Where it shares a core with tracking, it gets a tenth of it.
inline void LowerThreadPriority() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, 0, kNiceness);  // On Linux, this is the calling thread alone.
}

}  // namespace cairn
