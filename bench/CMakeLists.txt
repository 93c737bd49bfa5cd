find_package(benchmark REQUIRED)

add_executable(cairn-bench inputs.cc limits.cc places_bench.cc stages_bench.cc)
target_link_libraries(cairn-bench PRIVATE
  benchmark::benchmark_main cairn_settings cairn_sim cairn_slam)

add_executable(cairn-basin basin.cc)
target_link_libraries(cairn-basin PRIVATE cairn_settings cairn_slam fmt::fmt nlohmann_json::nlohmann_json)

# Debian's files for PCL predate these policies.
set(CMAKE_POLICY_DEFAULT_CMP0144 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0167 NEW)
find_package(PCL QUIET COMPONENTS registration filters)
if(PCL_FOUND)
  target_sources(cairn-bench PRIVATE pcl_bench.cc)
  target_include_directories(cairn-bench SYSTEM PRIVATE ${PCL_INCLUDE_DIRS})
  target_link_libraries(cairn-bench PRIVATE pcl_registration pcl_filters)
  # GCC warns about Eigen's code inside PCL's templates.
  set_source_files_properties(pcl_bench.cc PROPERTIES COMPILE_OPTIONS -w)
else()
  message(STATUS "PCL was not found, so the benchmarks leave it out")
endif()
