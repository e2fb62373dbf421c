add_library(ferry_rows_file STATIC rows_file.c)
target_include_directories(ferry_rows_file PUBLIC .)
target_link_libraries(ferry_rows_file PRIVATE ferry_flags)
