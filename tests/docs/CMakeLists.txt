# The programs that the pages of docs/ quote.
ferry_add_test(cookbook_forms LABEL layouts SOURCES cookbook_forms.c expect.c)
ferry_add_test(cookbook_layouts LABEL layouts SOURCES cookbook_layouts.c expect.c)
ferry_add_test(cookbook_kernels LABEL layouts SOURCES cookbook_kernels.cu expect.c BACKENDS cuda)
ferry_add_test(many_page LABEL docs SOURCES many_page.c expect.c)
ferry_add_test(streams_page LABEL docs SOURCES streams_page.c expect.c)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  add_test(NAME docs_snippets COMMAND sh -c "echo 'skipped: there is no Python'; exit 77")
  set_tests_properties(docs_snippets PROPERTIES SKIP_RETURN_CODE 77 LABELS docs)
  return()
endif()
set(snippets ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py)
add_test(NAME docs_snippets COMMAND ${snippets})
add_test(NAME docs_snippets_refused COMMAND ${snippets} ${CMAKE_CURRENT_SOURCE_DIR}/wrong_page.md)
set_tests_properties(docs_snippets docs_snippets_refused PROPERTIES LABELS docs)
set_tests_properties(docs_snippets_refused PROPERTIES PASS_REGULAR_EXPRESSION
                     ":3: [^\n]*has no .*:7: [^\n]*differs.*:12: [^\n]*needs one.*4 blocks, 3 wrong")
