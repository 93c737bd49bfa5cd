cairn_library(console
  SOURCES arguments.cc console.cc similarity_job.cc
  PUBLIC cairn_eval cairn_settings CLI11::CLI11 fmt::fmt TBB::tbb)

add_executable(cairn
  eval_command.cc main.cc run_command.cc run_output.cc segment_command.cc similarity_command.cc
  simulate_command.cc)
target_link_libraries(cairn PRIVATE cairn_console cairn_sim cairn_slam)
target_compile_definitions(cairn PRIVATE CAIRN_VERSION="${PROJECT_VERSION}")
install(TARGETS cairn)

# These mostly parse arguments, through large headers that are slow to optimise.
foreach(target cairn cairn_console)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(Torch_FOUND)
  add_executable(cairn-train train_main.cc)
  target_link_libraries(cairn-train PRIVATE cairn_console cairn_training)
  install(TARGETS cairn-train)
endif()

if(OpenCV_FOUND)
  add_executable(cairn-camera camera_main.cc)
  target_link_libraries(cairn-camera PRIVATE cairn_console cairn_opencv)
  install(TARGETS cairn-camera)
endif()
