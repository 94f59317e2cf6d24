# A project of its own, which uses an installed autoprof. simulate.py says how to build and run it.
cmake_minimum_required(VERSION 3.22)
project(heat CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(autoprof REQUIRED)

Python3_add_library(heat MODULE WITH_SOABI heat.cpp)
autoprof_instrument(heat)
