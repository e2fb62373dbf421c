# Each target runs in CTest on random bytes, and on the inputs in found/<name> that once broke it.
# With clang, -DFERRY_SANITIZE=address,undefined,fuzzer-no-link also builds fuzz_<name> on libFuzzer.
function(ferry_add_fuzzer name)
  add_library(fuzz_${name}_objects OBJECT fuzz.c ${ARGN})
  target_link_libraries(fuzz_${name}_objects PUBLIC ferry_test_support)
  add_executable(test_fuzz_${name} replay.c)
  target_link_libraries(test_fuzz_${name} PRIVATE fuzz_${name}_objects)
  file(GLOB found CONFIGURE_DEPENDS found/${name}/*)
  add_test(NAME fuzz_${name} COMMAND test_fuzz_${name} ${found})
  set_tests_properties(fuzz_${name} PROPERTIES LABELS faults TIMEOUT 300)
  if(FERRY_SANITIZE MATCHES "fuzzer-no-link")
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_objects)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

ferry_add_fuzzer(arrow arrow.c ../interop/model.c ../interop/model_encode.c
                 ../interop/model_expect.c)
ferry_add_fuzzer(description description.c specimen.c)
ferry_add_fuzzer(packed packed.c)
ferry_add_fuzzer(reader reader.c)
target_link_libraries(fuzz_reader_objects PUBLIC ferry_rows_file)
