/* Many arrays in one call, and blocks of different sizes. */
#include "device.hpp"
#include "transfers.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace {

/* An array of each of a sample's rows. */
class row_arrays {
public:
    explicit row_arrays(const sample &rows) : data(rows), items(rows.count()) {
        for (int64_t k = 0; k < data.count(); k++)
            items[k].host = ferry_dense1(reinterpret_cast<int *>(data.rows[k]), data.lengths[k]);
    }
    row_arrays(const row_arrays &) = delete;
    ~row_arrays() {
        clear();
    }

    void time() {
        const outcome uploaded = {[&] { set_on_device(values(0), 0, data.row_bytes(0)); },
                                  [&] { return are_right(); }};
        measure(FERRY, data.bytes(),
                {[&] { check(ferry_upload_all(items.data(), data.count(), nullptr)); }, uploaded,
                 [&] { clear(); }},
                {[&] { check(ferry_download_all(items.data(), data.count(), nullptr)); },
                 data.on_host()});
    }

private:
    void *values(int64_t k) const {
        return ferry_values(items[k].array);
    }

    bool are_right() const {
        for (int64_t k = 0; k < data.count(); k++)
            if (memcmp(fetch(values(k), data.row_bytes(k)), data.rows[k], data.row_bytes(k)) != 0)
                return false;
        return true;
    }

    void clear() {
        for (ferry_item &item : items) ferry_free(std::exchange(item.array, nullptr));
    }

    const sample &data;
    std::vector<ferry_item> items;
};

void time_copy_each(const sample &data, double target) {
    char *const device = scratch(memory::device, data.bytes());
    const auto copy_each = [&](bool uploads) {
        for (int64_t k = 0; k < data.count(); k++) {
            char *const there = device + data.offsets[k] * data.element_bytes;
            copy_and_wait(uploads ? there : data.rows[k], uploads ? data.rows[k] : there,
                          data.row_bytes(k));
        }
    };
    measure({"cudaMemcpy", target}, data.bytes(),
            {[&] { copy_each(true); }, data.on_device(device)},
            {[&] { copy_each(false); }, data.on_host()});
}

/* Each of the sample's rows is a (3, height, width) image. */
void time_images(int count, int smallest, int largest) {
    std::vector<int> heights(count), widths(count), sizes(count);
    for (int i = 0; i < count; i++) {
        heights[i] = smallest + static_cast<int>(hash(i) % (largest - smallest));
        widths[i] = smallest + static_cast<int>(hash(i + count) % (largest - smallest));
        sizes[i] = 3 * heights[i] * widths[i];
    }
    sample data(sizes);
    data.allocate_rows();
    const ferry_host host =
        ferry_blocks(reinterpret_cast<int **>(data.rows.data()), count, ferry_fixed(3),
                     ferry_lengths(heights.data()), ferry_lengths(widths.data()));
    ferry_options padded = {};
    padded.layout = FERRY_PADDED;
    const int64_t height = *std::max_element(heights.begin(), heights.end());
    const int64_t width = *std::max_element(widths.begin(), widths.end()),
                  size = 3 * height * width;
    ferry::array<int, 4> batch;
    const auto is_right = [&] {
        const int *values = static_cast<const int *>(fetch(ferry_values(batch), count * size * 4));
        return parallel_all(count * size, [&](int64_t at) {
            const int64_t i = at / size, c = at % size / (height * width);
            const int64_t y = at / width % height, x = at % width;
            const bool is_real = y < heights[i] && x < widths[i];
            return values[at] == (is_real ? any_int(i, (c * heights[i] + y) * widths[i] + x) : 0);
        });
    };
    measure(FERRY, data.bytes(),
            {[&] { batch = ferry::array<int, 4>(host, padded); },
             {[&] { set_on_device(ferry_values(batch), 1, size); }, is_right},
             [&] { batch = {}; }},
            {[&] { batch.download(host); }, data.on_host()});
    time_bus(data.bytes(), 0.7, 0.7);
}

const table many([] {
    run_case("many: 2000 arrays of 1 to 64 KB", [] {
        sample data(lengths_between(250, 16000, scaled(65 * MB) / 4));
        data.allocate_rows();
        row_arrays(data).time();
        time_bus(data.bytes(), 0.7, 0.7);
        time_copy_each(data, 8);
    });
    run_case("many: eight arrays of 2 KB", [] {
        sample data(std::vector<int>(8, 500)), whole({4000});
        data.allocate_rows();
        whole.allocate_rows();
        row_arrays(data).time();
        const ferry_host host = ferry_dense1(whole.vectors[0].data(), 4000);
        time_calls(
            whole, {"one array", 1 / 1.5}, [&] { return ferry::array<int, 1>(host).release(); },
            [&](ferry_array *array) { check(ferry_download(&host, array, nullptr)); });
        time_copy_each(data, 2);
    });
    run_case("many: 16 padded images", [] {
        const int side = static_cast<int>(std::max<int64_t>(scaled(400), 8));
        time_images(16, side, 2 * side);
    });
});

} // namespace
