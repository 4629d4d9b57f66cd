cmake_minimum_required(VERSION 4.4)
project(list-grants CXX)

find_package(cordon 0.1 REQUIRED)
add_executable(list-grants list_grants.cpp)
target_link_libraries(list-grants PRIVATE cordon::cordon)
