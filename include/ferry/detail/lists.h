/* Counts a macro's arguments, and loops over them. Every list has a head that is skipped, because
 * C11 has no empty list. */
#ifndef FERRY_DETAIL_LISTS_H
#define FERRY_DETAIL_LISTS_H

#define FERRY_OPEN_(...) __VA_ARGS__
#define FERRY_DROP_(...)
#define FERRY_FIRST_(first, ...) first
#define FERRY_JOIN_(a, b) FERRY_JOIN_NOW_(a, b)
#define FERRY_JOIN_NOW_(a, b) a##b

/* The number of items after the head. */
#define FERRY_COUNT_(...)                                                                          \
    FERRY_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define FERRY_PICK_(head, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

/* F(item, items left) for each item after the head. */
#define FERRY_EACH_(F, ...) FERRY_JOIN_(FERRY_EACH_, FERRY_COUNT_(__VA_ARGS__))(F, __VA_ARGS__, ~)
#define FERRY_EACH_0(F, ...)
#define FERRY_EACH_1(F, head, x, ...) F(x, 1) FERRY_EACH_0(F, ~, __VA_ARGS__)
#define FERRY_EACH_2(F, head, x, ...) F(x, 2) FERRY_EACH_1(F, ~, __VA_ARGS__)
#define FERRY_EACH_3(F, head, x, ...) F(x, 3) FERRY_EACH_2(F, ~, __VA_ARGS__)
#define FERRY_EACH_4(F, head, x, ...) F(x, 4) FERRY_EACH_3(F, ~, __VA_ARGS__)
#define FERRY_EACH_5(F, head, x, ...) F(x, 5) FERRY_EACH_4(F, ~, __VA_ARGS__)
#define FERRY_EACH_6(F, head, x, ...) F(x, 6) FERRY_EACH_5(F, ~, __VA_ARGS__)
#define FERRY_EACH_7(F, head, x, ...) F(x, 7) FERRY_EACH_6(F, ~, __VA_ARGS__)
#define FERRY_EACH_8(F, head, x, ...) F(x, 8) FERRY_EACH_7(F, ~, __VA_ARGS__)
#define FERRY_EACH_9(F, head, x, ...) F(x, 9) FERRY_EACH_8(F, ~, __VA_ARGS__)
#define FERRY_EACH_10(F, head, x, ...) F(x, 10) FERRY_EACH_9(F, ~, __VA_ARGS__)
#define FERRY_EACH_11(F, head, x, ...) F(x, 11) FERRY_EACH_10(F, ~, __VA_ARGS__)
#define FERRY_EACH_12(F, head, x, ...) F(x, 12) FERRY_EACH_11(F, ~, __VA_ARGS__)
#define FERRY_EACH_13(F, head, x, ...) F(x, 13) FERRY_EACH_12(F, ~, __VA_ARGS__)
#define FERRY_EACH_14(F, head, x, ...) F(x, 14) FERRY_EACH_13(F, ~, __VA_ARGS__)
#define FERRY_EACH_15(F, head, x, ...) F(x, 15) FERRY_EACH_14(F, ~, __VA_ARGS__)
#define FERRY_EACH_16(F, head, x, ...) F(x, 16) FERRY_EACH_15(F, ~, __VA_ARGS__)

/* Drops the comma that starts a list. */
#define FERRY_TRIM_(...) FERRY_TRIM_NOW_(__VA_ARGS__)
#define FERRY_TRIM_NOW_(nothing, ...) __VA_ARGS__

#endif
