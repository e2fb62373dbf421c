foreach(name IN ITEMS user_cases members changes parts refusals random large parcels
                      unlisted lines small_stack relink random_relink random_parts spare far_lengths
                      overruns siblings unions unlinked columns)
  ferry_add_test(deep_${name} LABEL deep SOURCES ${name}.c fixtures.c)
endforeach()
ferry_add_test(deep_choosers LABEL deep SOURCES choosers.c choosers_elsewhere.c fixtures.c)
ferry_add_test(deep_pins LABEL deep SOURCES pins.c fixtures.c LIBRARIES ferry_test_fixtures)
ferry_compile_kernels(spare.c)
ferry_add_test(deep_growth LABEL deep SOURCES growth.c fixtures.c BACKENDS cpu)
target_link_options(test_deep_growth PRIVATE -Wl,--wrap=length_find_sentinel)
ferry_add_test(deep_trie LABEL deep SOURCES trie.c fixtures.c BACKENDS cpu late)
ferry_add_test(deep_trie_kernel LABEL deep SOURCES trie_kernel.cu fixtures.c BACKENDS cuda)
ferry_add_test(deep_failures LABEL deep SOURCES failures.c fixtures.c BACKENDS late)
ferry_add_test(deep_kernels LABEL deep SOURCES kernels.cu fixtures.c BACKENDS cuda)
