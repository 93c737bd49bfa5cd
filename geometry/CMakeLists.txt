cairn_library(geometry
  SOURCES ground_plane.cc lie.cc
  PUBLIC cairn_util)
