# CPack runs this on the installed tree, to add the libraries that it needs and Abseil's headers.
# They go in folders of their own, so an archive that is unpacked into /usr/local shadows nothing.
include("${CMAKE_CURRENT_LIST_DIR}/notices.cmake")

find_program(patchelf patchelf REQUIRED)
set(tree "${CPACK_TEMPORARY_INSTALL_DIRECTORY}")
set(carried "${tree}/lib/tenon-libs")

find_carried_libraries("${tree}" libraries)
write_notices("${tree}/${CPACK_TENON_NOTICES}" ${libraries} ${CPACK_TENON_COMPILED_IN})

file(GLOB_RECURSE binaries "${tree}/bin/*" "${tree}/*.so")
# A program searches Abseil's folder itself, and must not find, say, our libcrypto there.
file(MAKE_DIRECTORY "${carried}/absl")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  string(REGEX REPLACE "^libabsl_" "absl/libabsl_" name "${name}")
  file(COPY_FILE "${library}" "${carried}/${name}")
  list(APPEND binaries "${carried}/${name}")
endforeach()
foreach(binary IN LISTS binaries)
  cmake_path(GET binary PARENT_PATH folder)
  file(RELATIVE_PATH top "${folder}" "${tree}")
  set(lib "$ORIGIN/${top}lib")
  execute_process(COMMAND "${patchelf}" --set-rpath "${lib}:${lib}/tenon-libs:${lib}/tenon-libs/absl" "${binary}"
    COMMAND_ERROR_IS_FATAL ANY)
endforeach()

file(COPY "${CPACK_TENON_ABSEIL_HEADERS}/absl" DESTINATION "${tree}/include/tenon-libs")

# pkg-config is to give the archive's Abseil, and not ask for the system's.
file(GLOB abseil RELATIVE "${carried}/absl" "${carried}/absl/*")
list(JOIN abseil " -l:" abseil)
file(READ "${tree}/lib/pkgconfig/tenon.pc" text)
string(REGEX REPLACE "Requires:[^\n]*\n" "" text "${text}")
string(REPLACE "Cflags:" [[Cflags: -I${includedir}/tenon-libs]] text "${text}")
set(folder [[${libdir}/tenon-libs/absl]])
string(REPLACE "-pthread" "-L${folder} -Wl,-rpath,${folder} -l:${abseil} -pthread" text "${text}")
file(WRITE "${tree}/lib/pkgconfig/tenon.pc" "${text}")
