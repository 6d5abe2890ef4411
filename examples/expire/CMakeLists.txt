cmake_minimum_required(VERSION 3.20)
project(expire LANGUAGES CXX)

find_package(laketend REQUIRED)

add_executable(expire expire.cc)
target_link_libraries(expire PRIVATE laketend::laketend)
