cairn_library(sim
  SOURCES camera.cc drive.cc imu.cc lap.cc lidar.cc mesh.cc places.cc props.cc simulator.cc
          suburb.cc town.cc
  PUBLIC cairn_io
  PRIVATE embree)
