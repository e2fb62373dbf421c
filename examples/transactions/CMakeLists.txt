ferry_add_example(transactions SOURCES transactions.c tally.c LIBRARIES ferry_rows_file)

# The output has this summary and starts its ranking with these "item count" pairs.
function(add_answer name summary)
  set(ranking "")
  foreach(pair IN LISTS ARGN)
    string(REPLACE " " ": " pair ${pair})
    string(APPEND ranking "  item ${pair} times?\n")
  endforeach()
  set(expected "input: ${summary}\n.*most frequent:[ a-z]*\n${ranking}.*match a plain loop")
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.rows)
    set(input ARGS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.rows)
  else()
    set(input DATA ${name}.rows)
  endif()
  ferry_add_example_test(example_transactions_${name} transactions ${input} EXPECT "${expected}")
endfunction()

add_answer(empty "0 rows, 0 empty, 0 items, longest 0, sum 0")
add_answer(extremes "4 rows, 1 empty, 7 items, longest 3, sum 2147483631"
           "-5 3" "2147483647 2" "-2147483648 1" "0 1")
add_answer(groceries "9835 rows, 0 empty, 43367 items, longest 32, sum 1848868"
           "7 2513" "11 1903" "17 1809")
add_answer(wiki-vote "8298 rows, 2188 empty, 103689 items, longest 893, sum 371242602"
           "4037 457" "15 361" "2398 340")
