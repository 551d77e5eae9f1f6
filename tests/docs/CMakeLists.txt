cmake_minimum_required(VERSION 3.13)
project(hello C CXX)
add_executable(hello main.cpp util.c)
