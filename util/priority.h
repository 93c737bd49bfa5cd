#pragma once

#include <sys/resource.h>
#include <unistd.h>

namespace cairn {

// For a thread whose work can wait. Where it shares a core with tracking, it gets a tenth of it.
inline void LowerThreadPriority() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, gettid(), kNiceness);
}

}  // namespace cairn
