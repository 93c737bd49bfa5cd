#pragma once

#include <string_view>

// Defines `std::string_view Name()`, which gives the file that cairn_embed named at build time.
// With its files inside it, no installation can lose them.
#define CAIRN_EMBED(Name)                                                         \
  asm(".pushsection .rodata\ncairn_" #Name "_begin: .incbin \"" CAIRN_FILE_##Name \
      "\"\ncairn_" #Name "_end:\n.popsection");                                   \
  extern "C" [[gnu::visibility("hidden")]] const char cairn_##Name##_begin[],     \
      cairn_##Name##_end[];                                                       \
  static std::string_view Name() { return {cairn_##Name##_begin, cairn_##Name##_end}; }
