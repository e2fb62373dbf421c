ferry_add_test(layouts_random LABEL layouts LIBRARIES ferry_test_fixtures
               SOURCES random/random.c random/model.c random/host_form.c random/reference.c)
foreach(name builders conversions images large on_device rearranged refresh simulations)
  ferry_add_test(layouts_${name} LABEL layouts SOURCES ${name}.c LIBRARIES ferry_test_fixtures)
endforeach()

foreach(library cublas cusparse)
  if(TARGET CUDA::${library})
    ferry_add_test(layouts_${library} LABEL layouts SOURCES ${library}.c BACKENDS cuda
                   LIBRARIES ferry_test_fixtures CUDA::${library})
  else()
    add_test(NAME layouts_${library}.cuda COMMAND sh -c "echo 'skipped: no ${library}'; exit 77")
    set_tests_properties(layouts_${library}.cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS "layouts;gpu")
  endif()
endforeach()
