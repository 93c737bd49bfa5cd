cairn_library(util
  SOURCES sealed_bytes.cc
  PRIVATE ZLIB::ZLIB)
