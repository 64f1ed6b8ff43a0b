cmake_minimum_required(VERSION 3.20)
project(ols_native LANGUAGES CXX)

option(OLS_BUILD_TESTS "Build the core's own tests" OFF)
option(OLS_WARNINGS_AS_ERRORS "Fail on any compiler warning" OFF)
set(OLS_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimization would mix code of different instruction sets.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "ols_native needs GCC 12 or Clang 14, or later")
endif()

include_directories(cpp)
# Contracting a*b+c into one instruction destroys error-free transformations.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow)
if(OLS_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
if(OLS_SANITIZE)
  add_compile_options(-fsanitize=${OLS_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${OLS_SANITIZE})
endif()

add_library(ols_core STATIC
  cpp/kernels/dispatch.cpp
  cpp/kernels/multiplier.cpp
  cpp/moments/accumulate.cpp
  cpp/moments/crosstab_plan.cpp
  cpp/moments/describe.cpp
  cpp/moments/merge.cpp
  cpp/moments/moments.cpp
  cpp/moments/residualize.cpp
  cpp/moments/sparse.cpp
  cpp/moments/sums.cpp
  cpp/rows/encoder.cpp
  cpp/rows/key_index.cpp
  cpp/rows/layout.cpp
  cpp/rows/scaling.cpp
  cpp/rows/tile.cpp
  cpp/runtime/cpu_quota.cpp
  cpp/runtime/executor.cpp
  cpp/scores/evaluate.cpp
  cpp/scores/project.cpp
  cpp/scores/replicates.cpp
  cpp/scores/residual_shape.cpp
  cpp/scores/sandwich.cpp
  cpp/scores/second_gram.cpp
  cpp/scores/second_pass.cpp
  cpp/solve/hypothesis.cpp
  cpp/solve/pivot_error.cpp
  cpp/solve/schur.cpp
  cpp/solve/solution.cpp
  cpp/solve/solve.cpp
  cpp/solve/turned.cpp)
find_package(Threads REQUIRED)
target_link_libraries(ols_core PUBLIC Threads::Threads)

function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/kernels/target.cpp)
  target_compile_definitions(kernels_${name} PRIVATE OLS_TARGET=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(ols_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()

if(SKBUILD)
  set(PYBIND11_FINDPYTHON ON)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core
    cpp/bindings/algebra.cpp
    cpp/bindings/convert.cpp
    cpp/bindings/encoders.cpp
    cpp/bindings/keys.cpp
    cpp/bindings/module.cpp
    cpp/bindings/moments.cpp
    cpp/bindings/rows.cpp
    cpp/bindings/scores.cpp
    cpp/bindings/solution.cpp)
  target_link_libraries(_core PRIVATE ols_core)
  target_compile_definitions(_core PRIVATE
    OLS_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
  install(TARGETS _core DESTINATION ols_native)
endif()

if(OLS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
