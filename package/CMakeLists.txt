# What makes an installed tree usable by other builds, and what makes a wheel or an archive of it.
set(documents share/doc/tenon)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION ${documents})

# A header of each library whose code is compiled into Tenon's own files, for notices.cmake.
find_package(Boost REQUIRED CONFIG)
set(compiled_in "")
foreach(header boost/version.hpp CL/cl.h clblast_c.h CLI/CLI.hpp nlohmann/json.hpp
    protozero/version.hpp xbyak/xbyak.h)
  unset(file)
  find_file(file ${header} HINTS ${Boost_INCLUDE_DIRS} NO_CACHE)
  if(file)
    list(APPEND compiled_in "${file}")
  endif()
endforeach()

if(SKBUILD)
  option(TENON_WHEEL_NOTICES "Add the notices of the libraries that auditwheel will add" OFF)
  if(TENON_WHEEL_NOTICES)
    install(CODE "
      include([[${CMAKE_CURRENT_SOURCE_DIR}/notices.cmake]])
      find_carried_libraries(\"\${CMAKE_INSTALL_PREFIX}\" libraries)
      set(folder \"\${CMAKE_INSTALL_PREFIX}/${documents}/third_party\")
      write_notices(\"\${folder}\" \${libraries} [[${compiled_in}]])
      add_nanobind_notices(\"\${folder}\" [[${nanobind_DIR}/..]])")
  endif()
  # auditwheel renames Abseil's libraries, so a C++ program could not share them with the wheel.
  return()
endif()

find_package(absl REQUIRED)
include(TenonAbseil.cmake)
tenon_describe_abseil(abseil)

include(CMakePackageConfigHelpers)
configure_file(TenonConfig.cmake.in TenonConfig.cmake @ONLY)
write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  TenonAbseil.cmake
  "${CMAKE_CURRENT_BINARY_DIR}/TenonConfig.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/TenonConfigVersion.cmake"
  DESTINATION lib/cmake/Tenon COMPONENT development)

list(TRANSFORM TENON_ABSEIL_PARTS PREPEND absl_ OUTPUT_VARIABLE requires)
list(TRANSFORM requires APPEND " = ${abseil_release}")
list(JOIN requires ", " requires)
configure_file(tenon.pc.in tenon.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tenon.pc" DESTINATION lib/pkgconfig COMPONENT development)

set(umbrella_file "${PROJECT_SOURCE_DIR}/frontends/include/tenon/tenon.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${umbrella_file}")
file(READ "${umbrella_file}" umbrella)
configure_file(tenon.h.in tenon.h @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/tenon.h" DESTINATION include/tenon COMPONENT development)

string(TOLOWER "tenon-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}"
  CPACK_PACKAGE_FILE_NAME)
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/archive.cmake")
# CPack passes on the variables that have its prefix.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_TENON_ABSEIL_HEADERS "${abseil_headers}")
set(CPACK_TENON_COMPILED_IN "${compiled_in}")
set(CPACK_TENON_NOTICES "${documents}/third_party")
include(CPack)
