cmake_minimum_required(VERSION 3.25)
project(graph_compiler LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)

find_package(TenonPlugin 1.0 REQUIRED)

tenon_add_plugin(graph_compiler graph_compiler.cc sdk.cc)
