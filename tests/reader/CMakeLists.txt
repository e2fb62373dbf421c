ferry_add_test(reader LABEL examples SOURCES reader.c BACKENDS cpu LIBRARIES ferry_rows_file)
