if(NOT TARGET ferry::mpi)
  return()
endif()

# These tests run it as a single rank, with no mpirun.
ferry_add_example(mpi_transactions SOURCES mpi_transactions.c ../transactions/tally.c
                  LIBRARIES ferry::mpi ferry_rows_file)
ferry_mpi_environment(environment)
set(tests example_mpi_transactions.cpu example_mpi_transactions.cuda)

function(add_ranks ranks backend input)
  set(test example_mpi_transactions_${input}_${ranks}.${backend})
  ferry_mpi_command(command ${ranks})
  set(with_data)
  set(environment FERRY_BACKEND=${backend})
  if(NOT input STREQUAL "generated")
    set(with_data sh ${PROJECT_SOURCE_DIR}/examples/support/with_data.sh ${input}.rows)
    list(APPEND environment DATA=1)
  endif()
  add_test(NAME ${test} COMMAND ${with_data} sh ${CMAKE_CURRENT_SOURCE_DIR}/same_answers.sh
           $<TARGET_FILE:example_transactions> ${command} $<TARGET_FILE:example_mpi_transactions>)
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS examples
                       ENVIRONMENT "${environment}")
  if(backend STREQUAL "cuda")
    set_tests_properties(${test} PROPERTIES LABELS "examples;gpu"
                         SKIP_REGULAR_EXPRESSION "there is no usable GPU")
  endif()
  set(tests ${tests} ${test} PARENT_SCOPE)
endfunction()

add_ranks(4 cpu generated)
add_ranks(2 cpu groceries)
add_ranks(3 cpu wiki-vote)
if(FERRY_WITH_CUDA)
  add_ranks(4 cuda wiki-vote)
endif()

# Open MPI keeps memory to the end of the process.
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT ${environment} ASAN_OPTIONS=detect_leaks=0)
set_property(TEST ${tests} APPEND PROPERTY LABELS mpi)
