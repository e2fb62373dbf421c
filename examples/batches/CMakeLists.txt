ferry_add_example(batches SOURCES batches.c)
set_property(TEST example_batches.cpu example_batches.cuda APPEND PROPERTY LABELS batches)
