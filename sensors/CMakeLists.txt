cairn_library(sensors
  SOURCES rig.cc sweep.cc
  PUBLIC cairn_geometry)
