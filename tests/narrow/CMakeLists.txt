ferry_add_test(narrow_loops LABEL narrow SOURCES loops.c clusters.c BACKENDS cpu
               LIBRARIES ferry_test_fixtures)
# The CPU backend has no bus.
ferry_add_test(narrow_bus LABEL narrow SOURCES bus.c clusters.c BACKENDS late cuda
               LIBRARIES ferry_test_fixtures)
if(FERRY_SANITIZE)
  return()
endif()
foreach(set portable avx2)
  add_test(NAME narrow_bus.${set} COMMAND test_narrow_bus late)
  set_tests_properties(narrow_bus.${set} PROPERTIES LABELS narrow ENVIRONMENT FERRY_SIMD=${set})
endforeach()
