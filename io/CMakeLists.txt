cairn_library(io
  SOURCES bags/bag_camera.cc bags/bag_file.cc bags/bag_recording.cc bags/chunked_bag.cc
          bags/compression.cc bags/mcap_bag.cc bags/ros1_bag.cc bags/sqlite_bag.cc bin_layout.cc
          camera_stream.cc cloud_files.cc cloud_folder.cc config.cc database.cc files.cc gnss_file.cc
          imu_file.cc model_files.cc npy_writer.cc number_table.cc option_table.cc packets/capture.cc
          packets/ouster.cc packets/packet_bag.cc packets/udp.cc packets/velodyne.cc point_table.cc
          pose_files.cc recording.cc result_files.cc ros/incoming.cc ros/outgoing.cc sequence.cc
          spelling.cc spool.cc yaml_file.cc
  PUBLIC cairn_descriptors cairn_semantics
  PRIVATE BZip2::BZip2 nlohmann_json::nlohmann_json PkgConfig::lz4 PkgConfig::lzf PkgConfig::pcap
          SQLite3::SQLite3 yaml-cpp zstd::libzstd_shared)
