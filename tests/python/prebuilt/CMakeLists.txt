# Stands in for the project while the wheel's test packs it, so that the library is not compiled again.
cmake_minimum_required(VERSION 3.22)
project(prebuilt NONE)
install(SCRIPT $ENV{LANESORT_BUILD}/python/cmake_install.cmake COMPONENT python)
