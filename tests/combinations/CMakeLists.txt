ferry_add_test(hazards LABEL core SOURCES hazards.c)

set(sources chains.c expected.c makers.c readers.c)
if(TARGET ferry::fft)
  ferry_add_test(chains LABEL core SOURCES ${sources} transforms.c LIBRARIES ferry_fft_objects)
  target_compile_definitions(test_chains PRIVATE HAS_FFT)
else()
  ferry_add_test(chains LABEL core SOURCES ${sources})
endif()
