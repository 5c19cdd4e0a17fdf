# The detection alone, which needs no compiler and so configures at once.
cmake_minimum_required(VERSION 3.25)
project(gpu_detection LANGUAGES NONE)
include(../../cmake/find_gpu.cmake)
