add_executable(core_tests
  main.cpp test_fit.cpp test_keys.cpp test_numeric.cpp test_runtime.cpp test_scores.cpp)
target_link_libraries(core_tests PRIVATE ols_core)
add_test(NAME core COMMAND core_tests)
