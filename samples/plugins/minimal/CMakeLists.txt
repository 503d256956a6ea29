cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

find_package(TenonPlugin 1.0 REQUIRED)

tenon_add_plugin(minimal minimal.c)
target_link_libraries(tenon_minimal PRIVATE m)
