cairn_library(eval
  SOURCES confusion.cc figure.cc revisits.cc trajectory.cc
  PUBLIC cairn_io nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::cairo)
