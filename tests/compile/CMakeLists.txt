# The public headers under each compiler that this machine has: no warning for right calls, and
# Ferry's own diagnostic for each wrong pointer level.
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/builders.c ${CMAKE_CURRENT_SOURCE_DIR}/lines.c)
set(common -I${PROJECT_SOURCE_DIR}/include -fsyntax-only)
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wundef -Werror)
set(gcc_language -x c -std=c11)
set(clang_language ${gcc_language})
set(g++_language -x c++ -std=c++17)
set(clang++_language ${g++_language})

set(compilers)
foreach(compiler gcc clang g++ clang++)
  find_program(FERRY_${compiler}_PROGRAM ${compiler})
  if(FERRY_${compiler}_PROGRAM)
    list(APPEND compilers ${compiler})
    set(${compiler}_command ${FERRY_${compiler}_PROGRAM} ${${compiler}_language} ${common})
    add_test(NAME headers.${compiler} COMMAND ${${compiler}_command} ${warnings} ${sources})
    set_tests_properties(headers.${compiler} PROPERTIES LABELS core)
  endif()
endforeach()

add_test(NAME headers.sizes
         COMMAND ${CMAKE_C_COMPILER} ${common} ${CMAKE_CURRENT_SOURCE_DIR}/sizes.c)
set_tests_properties(headers.sizes PROPERTIES LABELS core)

if(FERRY_WITH_CUDA)
  add_test(NAME headers.nvcc
           COMMAND ${CMAKE_CUDA_COMPILER} -x cu -std=c++17 -I${PROJECT_SOURCE_DIR}/include
                   -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -c ${sources})
  set_tests_properties(headers.nvcc PROPERTIES LABELS core)
endif()

# One test, which passes if each of `compilers` refuses `source` with that diagnostic, when it holds
# the call. If `count` is set, they must give just that many errors.
function(refuse name diagnostic call)
  set(commands)
  foreach(compiler IN LISTS compilers)
    list(APPEND commands --compile ${${compiler}_command} "-DWRONG=${call}"
         ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  endforeach()
  add_test(NAME refuses_${name}
           COMMAND ${CMAKE_COMMAND} "-Ddiagnostic=${diagnostic}" -Dcount=${count}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/must_fail.cmake -- ${commands} --compile)
  set_tests_properties(refuses_${name} PROPERTIES LABELS core)
endfunction()

if(NOT compilers)
  return()
endif()

if(FERRY_g++_PROGRAM)
  set(old ${FERRY_g++_PROGRAM} -x c++ -std=c++14 ${common} ${PROJECT_SOURCE_DIR}/include/ferry)
  add_test(NAME refuses_old_standard
           COMMAND ${CMAKE_COMMAND} "-Ddiagnostic=compile with -std"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/must_fail.cmake
                   -- --compile ${old}/kernel.h --compile ${old}/ferry.hpp --compile)
  set_tests_properties(refuses_old_standard PROPERTIES LABELS core)
endif()

set(too_many "ferry: the elements must be numbers or plain structs")
set(not_pointers "ferry: the rows must be pointers")
set(not_count "ferry: a count must be a number")
set(not_integers "ferry: lengths and offsets must be integers")
set(not_raw "ferry: a raw pointer or an array is needed")
# With a level too few there is no element to ask about, so in C the words are the compiler's.
set(too_few "invalid type argument of unary|indirection requires pointer|${not_raw}")

set(source builders.c)
refuse(pointers_as_dense1 "${too_many}" "ferry_dense1(rows, 4)")
refuse(rows_as_dense2 "${too_many}" "ferry_dense2(rows, 4, 5)")
refuse(matrix_as_dense2 "${too_many}" "ferry_dense2(matrix, 4, 5)")
refuse(planes_as_dense3 "${too_many}" "ferry_dense3(planes, 4, 5, 6)")
refuse(rows_as_block "${too_many}" "ferry_block(rows, 1, sizes, NULL)")
refuse(rows_as_strided "${too_many}" "ferry_strided(rows, 4, 5, 32)")
refuse(rows_as_padded "${too_many}" "ferry_padded(rows, 4, 5, lengths)")
refuse(rows_as_packed "${too_many}" "ferry_csr(rows, 4, lengths)")
refuse(planes_as_rows "${too_many}" "ferry_rows2(planes, 4, 5)")
refuse(planes_as_jagged "${too_many}" "ferry_jagged(planes, 4, lengths)")
refuse(tuples_as_jagged "${too_many}" "ferry_jagged(tuples, 4, lengths)")
refuse(matrix_as_rows "${not_pointers}" "ferry_rows2(matrix, 4, 5)")
refuse(pitched_as_jagged "${not_pointers}" "ferry_jagged(pitched, 4, lengths)")
refuse(flat_as_rows "${too_few}" "ferry_rows2(flat, 4, 5)")
refuse(rows_as_planes "${too_few}" "ferry_rows3(rows, 4, 5, 6)")
refuse(grid_as_planes "${not_pointers}" "ferry_rows3(grid, 4, 5, 6)")
refuse(tuples_as_planes "${not_pointers}"
       "ferry_nested(tuples, ferry_fixed(4), ferry_fixed(5), ferry_fixed(3))")
refuse(rule_too_few "${too_many}" "ferry_nested(planes, ferry_fixed(4), ferry_fixed(5))")
refuse(planes_as_tuples "ferry: tuples must be T" "ferry_tuples(planes, 4, ferry_fixed(2))")
refuse(ints_as_strings "ferry: strings must be char" "ferry_strings(nested, 4)")
refuse(names_as_strings "${not_pointers}" "ferry_strings(names, 4)")
refuse(lengths_as_count "${not_count}" "ferry_rows2(rows, 4, lengths)")
refuse(array_as_count "${not_count}" "ferry_dense1(flat, sizes)")
refuse(lengths_as_width "${not_count}" "ferry_padded(flat, 4, lengths, lengths)")
refuse(count_as_lengths "ferry: the lengths must be an array" "ferry_jagged(rows, 4, 5)")
refuse(pointer_as_element "ferry: name the element type"
       "ferry_rows2(ferry_pointer(NULL, float *, 1), 4, 5)")
refuse(floats_as_lengths "${not_integers}" "ferry_jagged(rows, 4, flat)")
refuse(nested_as_lengths "${not_integers}" "ferry_jagged(rows, 4, nested)")
refuse(floats_as_offsets "${not_integers}" "ferry_csr(flat, 4, flat)")
refuse(table_as_nested_lengths "ferry: nested lengths must be pointers"
       "ferry_jagged3(planes, 4, lengths, table)")
refuse(inline_member_as_row "${not_pointers}" "ferry_struct_rows(structs, 4, inline_data, count)")
refuse(table_member_as_row "${too_many}" "ferry_struct_rows(structs, 4, table, count)")
refuse(double_member_as_length "${not_integers}" "ferry_struct_rows(structs, 4, data, weight)")
refuse(count_as_end "${not_pointers}" "ferry_spans(structs, 4, data, count)")
refuse(pointer_as_field "${too_many}" "ferry_field(ferry_dense1(structs, 4), row, data)")
refuse(pointer_as_flexible_array "ferry: flexible rows must"
       "ferry_flexible_rows(struct_pointers, 4, data, count)")

set(source lines.c)
set(other_struct "ferry: this does not lead to the struct")
refuse(line_to_other_struct "${other_struct}" "FERRY_LINK(next, leaf_type)")
refuse(root_of_other_struct "${other_struct}" "ferry_graph_of((twig *)NULL, 1, leaf_type)")
refuse(line_with_rule_too_few "${too_many}" "FERRY_VALUES(rows, FERRY_COUNT(n))")
refuse(line_with_rule_too_many "${too_few}" "FERRY_VALUES(spare, FERRY_COUNT(n), ferry_fixed(1))")
refuse(line_with_float_count "${not_integers}" "FERRY_VALUES(spare, FERRY_COUNT(weight))")
refuse(pointers_as_chosen_values "ferry: pointers are not plain" "ferry_target_values(char *, 2)")

# C++ classes, where each mistake must give one error.
list(FILTER compilers INCLUDE REGEX "\\+\\+")
if(NOT compilers)
  return()
endif()
set(source classes.cpp)
set(count 1)
set(not_plain "ferry: the elements must be numbers or plain structs, with no virtual")
refuse(class_as_link "${not_raw}" "FERRY_LINK(one, leaf_type)")
refuse(class_as_values "${not_raw}" "FERRY_VALUES(first, FERRY_END(last))")
refuse(class_as_inner_row "${not_raw}" "FERRY_VALUES(rows, FERRY_COUNT(n), FERRY_COUNT(n))")
refuse(class_as_table "${not_raw}" "FERRY_VALUES(smart_table, FERRY_COUNT(n), FERRY_COUNT(n))")
refuse(class_as_member_lengths "${not_raw}"
       "FERRY_VALUES(table, FERRY_COUNT(n), FERRY_LENGTHS(lengths))")
refuse(class_as_links "${not_raw}" "FERRY_LINKS(one, leaf_type)")
refuse(class_as_interior "${not_raw}" "FERRY_INTERIOR(first)")
refuse(class_as_string "${not_raw}" "FERRY_STRING(text)")
refuse(class_as_root "${not_raw}" "ferry_graph_of(some.one, 1, leaf_type)")
refuse(class_as_range "${not_raw}" "ferry_only_range(graph, some.first, 1)")
refuse(class_as_address "${not_raw}" "(void)ferry_deep_address(nullptr, some.one)")
refuse(class_as_block "${not_raw}" "ferry_csr(some.first, 4, some.lengths)")
refuse(class_as_rows "${not_raw}" "ferry_jagged(some.smart_table, 4, some.lengths)")
refuse(class_as_row "${not_raw}" "ferry_rows2(some.rows, 4, 5)")
refuse(class_as_tuples "${not_raw}" "ferry_tuples(some.rows, 4, ferry_fixed(1))")
refuse(class_as_strings "${not_raw}" "ferry_strings(&some.text, 1)")
refuse(class_as_span "${not_raw}" "ferry_spans(&some, 1, first, last)")
refuse(class_as_flexible_row "${not_raw}" "ferry_flexible_rows(&some.one, 1, items, n)")
refuse(virtual_as_values "${not_plain}" "FERRY_VALUES(laws, FERRY_COUNT(n))")
refuse(virtual_as_chosen_values "${not_plain}" "ferry_target_values(law, 1)")
refuse(virtual_as_block "${not_plain}" "ferry_dense1(some.laws, 1)")

set(source owners.cpp)
foreach(compiler IN LISTS compilers)
  add_test(NAME headers.owners_${compiler}
           COMMAND ${${compiler}_command} ${warnings} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set_tests_properties(headers.owners_${compiler} PROPERTIES LABELS core)
endforeach()
if(FERRY_WITH_CUDA)
  list(APPEND compilers nvcc)
  set(nvcc_command ${CMAKE_CUDA_COMPILER} -x cu -std=c++17 -I${PROJECT_SOURCE_DIR}/include -c)
endif()
set(count 19)
refuse(owners_with_no_line
       "ferry: (a member that owns|a struct with virtual|the length behind|the members of|this struct)"
       1)
