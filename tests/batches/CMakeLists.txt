add_library(ferry_test_rows STATIC test_rows.c)
target_include_directories(ferry_test_rows PUBLIC .)
target_link_libraries(ferry_test_rows PUBLIC ferry_test_support)

ferry_add_test(batches LABEL batches SOURCES batches.c LIBRARIES ferry_test_rows)
ferry_add_test(batch_failures LABEL batches SOURCES failures.c LIBRARIES ferry_test_rows
               BACKENDS cpu late)
ferry_add_test(batch_mapped LABEL batches SOURCES mapped.c BACKENDS cpu cuda)
ferry_add_test(batch_pinned LABEL batches SOURCES pinned.c BACKENDS late cuda
               LIBRARIES ferry_test_fixtures)
ferry_add_test(batch_sharing LABEL batches SOURCES sharing.c)
