# `cpack` in the build folder makes one .deb for the core, and one for each heavy program.
install(DIRECTORY configs ros DESTINATION ${CMAKE_INSTALL_DATADIR}/cairn COMPONENT core
  USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT core)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT core)
install(FILES models/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/models COMPONENT core)

# A compiler that is not the system's has a newer C++ runtime than the machines that get the package.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
if(NOT runtime MATCHES "^/usr/lib")
  install(FILES ${runtime} RENAME libstdc++.so.6 DESTINATION ${CMAKE_INSTALL_LIBDIR}/cairn
    COMPONENT core)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Cairn authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_CORE_PACKAGE_NAME cairn)
set(CPACK_DEBIAN_CORE_PACKAGE_DEPENDS fonts-dejavu-core)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "liblaszip8, python3")
set(CPACK_DEBIAN_DEV_PACKAGE_NAME libcairn-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS libeigen3-dev)
foreach(program CAMERA DEPTH ROS1 ROS2 TRAIN VIEW)
  set(CPACK_DEBIAN_${program}_PACKAGE_DEPENDS "cairn (= ${PROJECT_VERSION})")
endforeach()
include(CPack)
