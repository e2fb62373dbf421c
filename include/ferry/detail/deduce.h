/* Compile-time questions about an expression's type, answered alike in C and C++. No expression is
 * evaluated. Names that end in an underscore are not part of the API. */
#ifndef FERRY_DETAIL_DEDUCE_H
#define FERRY_DETAIL_DEDUCE_H

#define FERRY_INTEGER_TYPE_(size, is_signed)                                                       \
    ((ferry_type)(((is_signed) ? FERRY_INT8 : FERRY_UINT8) + ((size) > 1) + ((size) > 2) +         \
                  ((size) > 4)))

#define FERRY_NOT_COUNT_                                                                           \
    "ferry: a count must be a number, but this is a pointer; ferry_jagged takes an array of "      \
    "lengths"
#define FERRY_NOT_POINTEE_                                                                         \
    "ferry: name the element type without stars: an int ** is ferry_pointer(array, int, 2)"

#ifdef __cplusplus

#include <type_traits>

struct float2;
struct double2;
struct __half;        /* NOLINT(bugprone-reserved-identifier): CUDA's name */
struct __nv_bfloat16; /* NOLINT(bugprone-reserved-identifier): CUDA's name */

namespace ferry {
namespace detail {

template <class T> using unreferenced = typename std::remove_reference<T>::type;

/* The standard traits do not know __restrict, and say that such a pointer is none. */
template <class T> struct unrestricted { using type = T; };
template <class T> struct unrestricted<T *__restrict> { using type = T *; };
template <class T>
using bare = typename unrestricted<typename std::remove_cv<unreferenced<T>>::type>::type;

template <ferry_type Type> using type_constant = std::integral_constant<ferry_type, Type>;

template <class T, class = void> struct type_code : type_constant<FERRY_OPAQUE> {};
template <class T>
struct type_code<T, typename std::enable_if<std::is_integral<T>::value && sizeof(T) <= 8>::type>
    : type_constant<FERRY_INTEGER_TYPE_(sizeof(T), std::is_signed<T>::value)> {};
template <class T>
struct type_code<T, typename std::enable_if<std::is_enum<T>::value>::type>
    : type_code<typename std::underlying_type<T>::type> {};
template <> struct type_code<bool> : type_constant<FERRY_BOOL> {};
template <> struct type_code<float> : type_constant<FERRY_FLOAT32> {};
template <> struct type_code<double> : type_constant<FERRY_FLOAT64> {};
template <> struct type_code<::__half> : type_constant<FERRY_FLOAT16> {};
template <> struct type_code<::__nv_bfloat16> : type_constant<FERRY_BFLOAT16> {};
template <> struct type_code<::float2> : type_constant<FERRY_COMPLEX64> {};
template <> struct type_code<::double2> : type_constant<FERRY_COMPLEX128> {};

/* std::complex and its look-alikes, recognised without including <complex>. */
template <class T> const T &some();
template <class T> using imaginary_part = bare<decltype(some<T>().imag())>;
template <class T>
struct type_code<
    T, typename std::enable_if<std::is_floating_point<imaginary_part<T>>::value &&
                               sizeof(T) == 2 * sizeof(imaginary_part<T>) && sizeof(T) <= 16>::type>
    : type_constant<sizeof(T) == 8 ? FERRY_COMPLEX64 : FERRY_COMPLEX128> {};

template <class T> constexpr int64_t as_count(T n) {
    static_assert(!std::is_pointer<T>::value, FERRY_NOT_COUNT_);
    return static_cast<int64_t>(n);
}

template <class T> struct checked_pointee {
    static_assert(!std::is_pointer<bare<T>>::value, FERRY_NOT_POINTEE_);
    using type = T;
};

/* A class may have a `*`, but Ferry cannot read it as a pointer. What lies below one, or below a
 * number, is `refused`, which every later check passes on to require_raw. A template fails only
 * once in a file, so the mistake gives one error, however many macros meet it. */
struct refused {};

template <bool IsRaw> void require_raw() {
    static_assert(IsRaw, "ferry: a raw pointer or an array is needed, but this is a smart pointer, "
                         "an iterator or a container (whose line is FERRY_MEMBER), or has a star "
                         "too few");
}

template <class T> using if_class = typename std::enable_if<std::is_class<T>::value>::type;
template <class T> T &below(T *);
template <class T, class = typename std::enable_if<!std::is_pointer<bare<T>>::value &&
                                                   !std::is_array<T>::value>::type>
refused &below(const T &);

template <class T> const void *address_in(T *pointer) {
    return reinterpret_cast<const void *>(reinterpret_cast<uintptr_t>(pointer));
}
template <class T, class = if_class<T>> const void *address_in(const T &) {
    require_raw<!std::is_class<T>::value>();
    return nullptr;
}

} // namespace detail
} // namespace ferry

#define FERRY_BARE_(x) ::ferry::detail::bare<decltype(x)>
#define FERRY_TYPE_OF_(x) (::ferry::detail::type_code<FERRY_BARE_(x)>::value)
#define FERRY_IS_POINTER_(x) (std::is_pointer<FERRY_BARE_(x)>::value)
#define FERRY_IS_ARRAY_(x) (std::is_array<FERRY_BARE_(x)>::value)
#define FERRY_IS_CLASS_(x) (std::is_class<FERRY_BARE_(x)>::value)
#define FERRY_IS_REFUSED_(x) (std::is_same<FERRY_BARE_(x), ::ferry::detail::refused>::value)
#define FERRY_DECAYS_TO_POINTER_(x) (FERRY_IS_POINTER_(x) || FERRY_IS_ARRAY_(x))
#define FERRY_IS_CONST_(x) (std::is_const<::ferry::detail::unreferenced<decltype((x))>>::value)
#define FERRY_BELOW_(x) ::ferry::detail::below(x)
#define FERRY_ADDRESS_IN_(x) ::ferry::detail::address_in(x)
#define FERRY_ALIGNMENT_OF_(x) alignof(FERRY_BARE_(x))
#define FERRY_REQUIRE_(condition, message) ((void)[] { static_assert(condition, message); })
/* The same, unless `is_class` says that a class stands where a pointer should. */
#define FERRY_REQUIRE_UNLESS_(is_class, condition, message)                                        \
    (::ferry::detail::require_raw<!(is_class)>(),                                                  \
     FERRY_REQUIRE_((is_class) || (condition), message))
#define FERRY_REQUIRE_COPYABLE_(x)                                                                 \
    FERRY_REQUIRE_(std::is_trivially_copyable<FERRY_BARE_(x)>::value,                              \
                   "ferry: the elements must be numbers or plain structs, with no virtual "        \
                   "functions and no members such as vector or string")
#define FERRY_AS_COUNT_(n) ::ferry::detail::as_count(n)
#define FERRY_AS_POINTER_(T, depth, address)                                                       \
    ((typename ::ferry::detail::checked_pointee<__typeof__(T)>::type FERRY_STARS_(depth))(address))

#else

#define FERRY_TYPE_OF_(x)                                                                          \
    _Generic((x), char                                                                             \
             : FERRY_INTEGER_TYPE_(1, (char)-1 < 1), signed char                                   \
             : FERRY_INT8, short                                                                   \
             : FERRY_INT16, int                                                                    \
             : FERRY_INT32, long                                                                   \
             : FERRY_INTEGER_TYPE_(sizeof(long), 1), long long                                     \
             : FERRY_INT64, unsigned char                                                          \
             : FERRY_UINT8, unsigned short                                                         \
             : FERRY_UINT16, unsigned                                                              \
             : FERRY_UINT32, unsigned long                                                         \
             : FERRY_INTEGER_TYPE_(sizeof(long), 0), unsigned long long                            \
             : FERRY_UINT64, _Bool                                                                 \
             : FERRY_BOOL, float                                                                   \
             : FERRY_FLOAT32, double                                                               \
             : FERRY_FLOAT64, float _Complex                                                       \
             : FERRY_COMPLEX64, double _Complex                                                    \
             : FERRY_COMPLEX128, default                                                           \
             : FERRY_OPAQUE)

/* Class 5 is "pointer", which an array also is once it decays. The comma operator decays it, and
 * drops qualifiers. */
#define FERRY_DECAYED_(x) __typeof__((void)0, (x))
#define FERRY_DECAYS_TO_POINTER_(x) (__builtin_classify_type(x) == 5)
#define FERRY_IS_POINTER_(x)                                                                       \
    (FERRY_DECAYS_TO_POINTER_(x) &&                                                                \
     (__builtin_types_compatible_p(__typeof__(x), FERRY_DECAYED_(x)) ||                            \
      __builtin_types_compatible_p(__typeof__(x), FERRY_DECAYED_(x) _Atomic)))
#define FERRY_IS_ARRAY_(x) (FERRY_DECAYS_TO_POINTER_(x) && !FERRY_IS_POINTER_(x))
#define FERRY_IS_REFUSED_(x) 0
#define FERRY_IS_CONST_(x) __builtin_types_compatible_p(__typeof__(x) *, const __typeof__(x) *)
#define FERRY_BELOW_(x) (*(x))
/* Through an integer, since a conversion would warn that it drops `volatile` or `restrict`. */
#define FERRY_ADDRESS_IN_(x) ((const void *)(uintptr_t)(1 ? (x) : NULL))
#define FERRY_ALIGNMENT_OF_(x) _Alignof(__typeof__(x))
/* In a block and not a struct, where clang would refuse a compound literal as an argument. */
#define FERRY_REQUIRE_(condition, message)                                                         \
    ((void)__extension__({ _Static_assert(condition, message); }))
#define FERRY_REQUIRE_UNLESS_(is_class, condition, message) FERRY_REQUIRE_(condition, message)
#define FERRY_REQUIRE_COPYABLE_(x) (void)0
#define FERRY_AS_COUNT_(n)                                                                         \
    (FERRY_REQUIRE_(!FERRY_DECAYS_TO_POINTER_(n), FERRY_NOT_COUNT_), (int64_t)(n))
#define FERRY_AS_POINTER_(T, depth, address)                                                       \
    (FERRY_REQUIRE_(!FERRY_DECAYS_TO_POINTER_(*(__typeof__(T) *)0) ||                              \
                        !__builtin_types_compatible_p(T, FERRY_DECAYED_(*(__typeof__(T) *)0)),     \
                    FERRY_NOT_POINTEE_),                                                           \
     (__typeof__(T) FERRY_STARS_(depth))(address))

#endif

#define FERRY_ELEMENT_OF_(x)                                                                       \
    ferry_make_element(sizeof(x), FERRY_ALIGNMENT_OF_(x), FERRY_TYPE_OF_(x))

#define FERRY_CHECKED_ELEMENT_(x)                                                                  \
    (FERRY_REQUIRE_UNLESS_(                                                                        \
         FERRY_IS_REFUSED_(x), !FERRY_DECAYS_TO_POINTER_(x),                                       \
         "ferry: the elements must be numbers or plain structs, but this has a "                   \
         "pointer or array level too many. T a[4][5] is ferry_dense2(&a[0][0], 4, 5), "            \
         "T ** is ferry_rows2, T *** is ferry_rows3, and ferry_nested and "                        \
         "FERRY_VALUES take a rule for each level"),                                               \
     FERRY_REQUIRE_COPYABLE_(x), FERRY_ELEMENT_OF_(x))

#define FERRY_CHECKED_INTEGER_(x)                                                                  \
    (FERRY_REQUIRE_UNLESS_(FERRY_IS_REFUSED_(x),                                                   \
                           FERRY_TYPE_OF_(x) >= FERRY_INT8 && FERRY_TYPE_OF_(x) <= FERRY_UINT64,   \
                           "ferry: lengths and offsets must be integers"),                         \
     FERRY_TYPE_OF_(x))

#define FERRY_NOT_ROWS_                                                                            \
    "ferry: the rows must be pointers, but this argument has a star too few, or is one block "     \
    "such as T a[4][5], which is ferry_dense2(&a[0][0], 4, 5)"
#define FERRY_REQUIRE_POINTER_(x)                                                                  \
    FERRY_REQUIRE_UNLESS_(FERRY_IS_CLASS_(x), FERRY_IS_POINTER_(x), FERRY_NOT_ROWS_)

/* A member of a struct type, as an expression. */
#define FERRY_MEMBER_(Struct, member) (((Struct *)0)->member)

/* The struct type that `entries` points at. */
#ifdef __cplusplus
#define FERRY_ENTRY_TYPE_(entries) FERRY_BARE_(*(entries))
#else
#define FERRY_ENTRY_TYPE_(entries) __typeof__(*(entries))
#endif

/* clang-format off */
#define FERRY_STARS_1 *
#define FERRY_STARS_2 **
#define FERRY_STARS_3 ***
#define FERRY_STARS_4 ****
#define FERRY_STARS_5 *****
#define FERRY_STARS_6 ******
#define FERRY_STARS_7 *******
#define FERRY_STARS_8 ********
/* clang-format on */
#define FERRY_STARS_(depth) FERRY_STARS_##depth

/* What lies `depth` stars below `x`. */
#define FERRY_BELOW_1(x) FERRY_BELOW_(x)
#define FERRY_BELOW_2(x) FERRY_BELOW_(FERRY_BELOW_1(x))
#define FERRY_BELOW_3(x) FERRY_BELOW_(FERRY_BELOW_2(x))
#define FERRY_BELOW_4(x) FERRY_BELOW_(FERRY_BELOW_3(x))
#define FERRY_BELOW_5(x) FERRY_BELOW_(FERRY_BELOW_4(x))
#define FERRY_BELOW_6(x) FERRY_BELOW_(FERRY_BELOW_5(x))
#define FERRY_BELOW_7(x) FERRY_BELOW_(FERRY_BELOW_6(x))
#define FERRY_BELOW_8(x) FERRY_BELOW_(FERRY_BELOW_7(x))
#define FERRY_DEPTH_BELOW_(x, depth) FERRY_BELOW_##depth(x)

/* Whether every level below `root` but the last is a pointer. A class is refused further down. */
#define FERRY_TABLES_1(root) 1
#define FERRY_TABLES_2(root)                                                                       \
    (FERRY_IS_POINTER_(FERRY_BELOW_(root)) || FERRY_IS_REFUSED_(FERRY_BELOW_2(root)))
#define FERRY_TABLES_3(root) (FERRY_TABLES_2(root) && FERRY_TABLES_2(FERRY_BELOW_(root)))
#define FERRY_TABLES_4(root) (FERRY_TABLES_2(root) && FERRY_TABLES_3(FERRY_BELOW_(root)))
#define FERRY_TABLES_5(root) (FERRY_TABLES_2(root) && FERRY_TABLES_4(FERRY_BELOW_(root)))
#define FERRY_TABLES_6(root) (FERRY_TABLES_2(root) && FERRY_TABLES_5(FERRY_BELOW_(root)))
#define FERRY_TABLES_7(root) (FERRY_TABLES_2(root) && FERRY_TABLES_6(FERRY_BELOW_(root)))
#define FERRY_TABLES_8(root) (FERRY_TABLES_2(root) && FERRY_TABLES_7(FERRY_BELOW_(root)))
#define FERRY_TABLES_(root, depth) FERRY_TABLES_##depth(root)

#endif
