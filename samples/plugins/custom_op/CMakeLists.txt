cmake_minimum_required(VERSION 3.25)
project(custom_op LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)

find_package(TenonPlugin 1.0 REQUIRED)

tenon_add_plugin(custom_op custom_op.cc)
