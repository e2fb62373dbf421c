foreach(name IN ITEMS user_cases members changes parts refusals random large parcels)
  ferry_add_test(deep_${name} LABEL deep SOURCES ${name}.c fixtures.c)
endforeach()
ferry_add_test(deep_trie LABEL deep SOURCES trie.c fixtures.c BACKENDS cpu late)
ferry_add_test(deep_trie_kernel LABEL deep SOURCES trie_kernel.cu fixtures.c BACKENDS cuda)
ferry_add_test(deep_failures LABEL deep SOURCES failures.c fixtures.c BACKENDS late)
ferry_add_test(deep_kernels LABEL deep SOURCES kernels.cu fixtures.c BACKENDS cuda)

# Each wrong line must fail to compile, and the file must compile without it.
foreach(mistake IN ITEMS NONE OTHER_STRUCT MISSING_RULE EXTRA_RULE FLOAT_COUNT OTHER_ROOT)
  add_test(NAME deep_miswritten.${mistake}
           COMMAND ${CMAKE_C_COMPILER} -std=c11 -fsyntax-only -D${mistake}
                   -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/miswritten.c)
  set_tests_properties(deep_miswritten.${mistake} PROPERTIES LABELS deep)
  if(NOT mistake STREQUAL "NONE")
    set_tests_properties(deep_miswritten.${mistake} PROPERTIES WILL_FAIL ON)
  endif()
endforeach()
