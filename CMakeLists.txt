# The development build, run by cmake-js: native tests under sanitizers, and compile_commands.json.
# binding.gyp builds the addon that ships.
cmake_minimum_required(VERSION 3.20)
project(bulkhead CXX)

set(SANITIZERS "address,undefined" CACHE STRING "The value of -fsanitize")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_FLAGS_DEBUG "-O1 -g1")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

foreach(input engine binding tests duckdb napi node)
  execute_process(COMMAND node scripts/native-inputs.mjs ${input}
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE lines OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" ${input}_paths "${lines}")
endforeach()

find_package(Threads REQUIRED)
include_directories(native)
add_compile_options(-Wall -Wextra -Wno-psabi -Wno-restrict -Wno-missing-field-initializers -ffp-contract=off -funsigned-char)

add_executable(native_tests ${engine_paths} ${tests_paths})
target_compile_options(native_tests PRIVATE -fsanitize=${SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Parsing these is a quarter of the time that a file takes.
target_precompile_headers(native_tests PRIVATE
  <algorithm> <array> <atomic> <bit> <chrono> <cmath> <condition_variable> <deque> <functional> <map> <memory> <mutex>
  <optional> <span> <string> <string_view> <thread> <unordered_map> <utility> <variant> <vector>)
target_link_options(native_tests PRIVATE -fsanitize=${SANITIZERS})
target_link_libraries(native_tests PRIVATE ${duckdb_paths}/libduckdb.so Threads::Threads)

# Never built here; it gives clang-tidy and editors the binding's compile commands.
add_library(binding OBJECT EXCLUDE_FROM_ALL ${binding_paths})
target_include_directories(binding SYSTEM PRIVATE ${CMAKE_JS_INC} ${napi_paths} ${node_paths})
target_compile_definitions(binding PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL)

# Includes run only down this list, which starts at the bottom. The target `layers` preprocesses each folder with an
# include path that holds only it and those below it.
set(layers common host memory scheduler column json nested exec parquet duckdb cache fragment load binding test)
file(GLOB folders RELATIVE ${CMAKE_SOURCE_DIR}/native native/*)
list(REMOVE_ITEM folders ${layers})
if(folders)
  message(FATAL_ERROR "Give native/${folders} its place among the layers")
endif()
add_custom_target(layers)
foreach(layer ${layers})
  set(root ${CMAKE_BINARY_DIR}/layers/${layer})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/native/${layer} ${root}/${layer} SYMBOLIC)
  list(APPEND visible -iquote${root})
  file(GLOB_RECURSE files RELATIVE ${CMAKE_SOURCE_DIR} native/${layer}/*.h native/${layer}/*.cc)
  add_custom_target(layer_${layer} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
    COMMAND ${CMAKE_CXX_COMPILER} -x c++ -std=c++20 -nostdinc -MM -MF /dev/null ${visible} ${files})
  add_dependencies(layers layer_${layer})
endforeach()
