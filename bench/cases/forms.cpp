/* Other host forms, layouts and calls, beside what each replaces. */
#include "transfers.hpp"

namespace {

void time_padded() {
    ferry_options options = {};
    options.layout = FERRY_PADDED;
    const sample &data = long_rows();
    time_ferry(data, FERRY, options);
    time_ferry(data, {"plain", 0.8});
}

void time_strings() {
    static sample data(lengths_between(10, 44, large_bytes()), 1);
    data.expected = [](void *first, int64_t row, int length) {
        char *text = static_cast<char *>(first);
        for (int j = 0; j < length - 1; j++) text[j] = static_cast<char>('a' + (row + j) % 16);
        text[length - 1] = 0;
    };
    data.allocate_rows();
    time_ferry(data);
    time_expert(data, 2);
}

/* The plain calls move the very same memory, through an int **. */
void time_vectors(sample &data, double target) {
    const auto download = [&](ferry_array *array) {
        const ferry_host host = ferry::describe(data.vectors);
        check(ferry_download(&host, array, nullptr));
    };
    time_calls(
        data, FERRY, [&] { return ferry::array(data.vectors).release(); }, download);
    time_ferry(data, {"plain", target});
}

void time_async(const sample &data, double target) {
    const ferry_host host = data.host();
    ferry_task *task;
    const auto upload = [&] {
        ferry_array *array;
        check(ferry_upload_async(&task, &array, &host, nullptr));
        check(ferry_wait(task));
        return array;
    };
    const auto download = [&](ferry_array *array) {
        check(ferry_download_async(&task, &host, array, nullptr));
        check(ferry_wait(task));
    };
    time_calls(data, FERRY, upload, download);
    time_ferry(data, {"plain", target});
}

void time_refresh(const sample &data) {
    const ferry_host host = data.host();
    const ferry::array<int, 2> array(host);
    const auto refresh = [&] { check(ferry_refresh(array.get(), &host, nullptr)); };
    measure(FERRY, data.bytes(), {refresh, data.on_device(ferry_values(array))}, {});
    time_ferry(data, {"plain", 1, 0});
}

const table forms([] {
    run_case("forms: padded rows", time_padded);
    run_case("forms: strings", time_strings);
    run_case("forms: vectors of 58 to 1211", [] { time_vectors(long_rows(), NO_SLOWER); });
    run_case("forms: vectors of 1 to 19", [] { time_vectors(short_rows(), 0.75); });
    run_case("calls: refresh of 27 KB", [] { time_refresh(rows_of(27 * KB)); });
    run_case("calls: async of 27 KB", [] { time_async(rows_of(27 * KB), 0); });
    run_case("calls: async of 256 MB", [] { time_async(long_rows(), NO_SLOWER); });
    run_case("memcpy: 1 KB", [] { time_memcpy(KB, 0); });
    run_case("memcpy: 1 MB", [] { time_memcpy(MB, NO_SLOWER); });
    run_case("memcpy: 256 MB", [] { time_memcpy(large_bytes(), 3); });
});

} // namespace
