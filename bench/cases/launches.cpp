/* A user's kernel on every element, beside a device copy that reads and writes as many bytes. */
#include "device.hpp"
#include "sample.hpp"

#include <ferry/kernel.h>

FERRY_KERNEL(halve, (i, j), (int **)a) {
    a[i][j] /= 2;
}

namespace {

void time_launch(sample &data) {
    const ferry::array<int, 2> original(data.host()), array(data.host());
    void *values = ferry_values(array);
    const auto restore = [&] { copy_and_wait(values, ferry_values(original), data.bytes()); };
    measure({"device copy", 0.55}, data.bytes(), {restore, data.on_device(values)});
    data.expected = ints_from([](int64_t row, int j) { return any_int(row, j) / 2; });
    const auto launch = [&] { check(ferry_for_each(array, halve(array.pointer()), nullptr)); };
    measure(FERRY, data.bytes(), {launch, data.on_device(values), restore});
}

const table launches([] {
    run_case("launch: rows of 58 to 1211", [] { time_launch(long_rows()); });
    run_case("launch: rows of 1 to 19", [] { time_launch(short_rows()); });
});

} // namespace
