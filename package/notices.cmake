# Which libraries a package carries, and their licences' notices, which come from dpkg's records.
cmake_policy(VERSION 3.25)

# All that the tree's binaries need, but for those that every system has, which auditwheel leaves out
# too.
function(find_carried_libraries tree result)
  file(GLOB_RECURSE own "${tree}/*.so")
  file(GET_RUNTIME_DEPENDENCIES
    EXECUTABLES "${tree}/bin/tenon"
    LIBRARIES ${own}
    RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES
      "^ld-linux" "^libtenon" "^lib(atomic|c|dl|gcc_s|m|mvec|pthread|rt|stdc\\+\\+|z)\\.so")
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

function(find_debian_package file result)
  file(REAL_PATH "${file}" real)
  # dpkg may know a file in /usr/lib by its older name in /lib.
  string(REGEX REPLACE "^/usr/lib/" "/lib/" older "${real}")
  execute_process(COMMAND dpkg-query --search "${real}" "${older}" OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([^:, ]+)(:[^:, ]+)?: ")
    message(FATAL_ERROR "The package would carry code from ${file}, but dpkg does not know that file, "
      "so its licence's notice cannot be added. Packages are made on Debian or Ubuntu.")
  endif()
  set(${result} "${CMAKE_MATCH_1}${CMAKE_MATCH_2}" PARENT_SCOPE)
endfunction()

# Writes the notice of each file's package into the folder, with the licences that the notice refers
# to, and a list that says where the source is.
function(write_notices folder)
  file(MAKE_DIRECTORY "${folder}/common-licenses")
  string(CONCAT index
    "Code of others that this package carries, as a library or compiled in from headers.\n"
    "Each line has the file, its notice, and the distribution's source package, which\n"
    "`apt-get source NAME=VERSION` fetches. Where a notice names /usr/share/common-licenses,\n"
    "read common-licenses in this folder. The libraries are changed only in the names and\n"
    "search paths by which they are linked, and a compatible build may replace any of them.\n\n")
  cmake_host_system_information(RESULT distribution QUERY DISTRIB_PRETTY_NAME)
  string(APPEND index "The distribution is ${distribution}.\n\n")
  set(files ${ARGN})
  foreach(file IN LISTS files)
    find_debian_package("${file}" package)
    execute_process(COMMAND dpkg-query --show [[--showformat=${source:Package}=${source:Version}]] ${package}
      OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX REPLACE ":.*" "" package "${package}")
    file(READ "/usr/share/doc/${package}/copyright" notice)
    file(WRITE "${folder}/${package}.txt" "${notice}")
    string(REGEX MATCHALL "/usr/share/common-licenses/[-A-Za-z0-9.]*[A-Za-z0-9]" licences "${notice}")
    foreach(licence IN LISTS licences)
      cmake_path(GET licence FILENAME name)
      if(EXISTS "${licence}")
        file(COPY_FILE "${licence}" "${folder}/common-licenses/${name}")
      endif()
    endforeach()
    string(REGEX REPLACE "^.*/include/|^.*/lib(64)?/(.*/)?" "" name "${file}")
    string(APPEND index "${name}  ${package}.txt  ${source}\n")
  endforeach()
  file(WRITE "${folder}/README.txt" "${index}")
endfunction()

# These come from nanobind's wheel, whose package's folder is `nanobind`.
function(add_nanobind_notices folder nanobind)
  file(GLOB licence "${nanobind}/../nanobind-*.dist-info/licenses/LICENSE")
  file(COPY_FILE "${licence}" "${folder}/nanobind.txt")
  file(READ "${nanobind}/ext/robin_map/include/tsl/robin_map.h" header)
  string(FIND "${header}" "#ifndef" length)
  string(SUBSTRING "${header}" 0 ${length} notice)
  file(WRITE "${folder}/robin_map.txt" "${notice}")
  file(APPEND "${folder}/README.txt"
    "\nThe Python extension also has nanobind (nanobind.txt) and its robin_map (robin_map.txt).\n")
endfunction()
