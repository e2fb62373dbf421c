#include "transfers.hpp"
#include "device.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <omp.h>

namespace {

/* Flattening by hand. The rows are divided into pieces, and each piece into a part for each thread.
 * The offsets lie behind the values, and go up with the last piece. */
class packer {
public:
    packer(const sample &rows, memory kind, int thread_count, int piece_count)
        : data(rows), threads(thread_count), pieces(piece_count), parts(threads * pieces),
          value_bytes((data.bytes() + 7) / 8 * 8), all_bytes(value_bytes + (data.count() + 1) * 8),
          device(scratch(memory::device, all_bytes)), staging(staging_for(device, kind, all_bytes)),
          part_counts(parts), string_lengths(data.is_text() ? data.count() : 0),
          lengths(data.is_text() ? string_lengths.data() : data.lengths.data()) {}

    void time(const method &who) {
        outcome on_host = data.on_host();
        /* The warm-up leaves the right values in the staging block too. */
        on_host.spoil = [&, spoil_rows = on_host.spoil] {
            spoil_rows();
            if (staging == device) return;
            parallel_for(data.count(), [&](int64_t row) {
                if (data.lengths[row]) staging[data.offsets[row] * data.element_bytes] ^= 1;
            });
        };
        measure(who, data.bytes(), {[&] { upload(); }, data.on_device(device)},
                {[&] { download(); }, on_host});
    }

private:
    int64_t first_row(int part) const {
        return data.count() * part / parts;
    }

    int64_t first_element(int part) const {
        return std::accumulate(part_counts.begin(), part_counts.begin() + part, int64_t{0});
    }

    void count_part(int part) {
        const int64_t first = first_row(part), last = first_row(part + 1);
        for (int64_t row = first; !string_lengths.empty() && row < last; row++)
            string_lengths[row] = static_cast<int>(strlen(data.rows[row])) + 1;
        if (part < parts - 1)
            part_counts[part] = std::accumulate(lengths + first, lengths + last, int64_t{0});
    }

    template <bool Uploads> void move_part(int part) const {
        auto *const offsets = reinterpret_cast<int64_t *>(staging + value_bytes);
        char *const *const rows = data.rows.data(), *const values = staging;
        const int *const counts = lengths;
        const int64_t last = first_row(part + 1), size = data.element_bytes;
        int64_t at = first_element(part);
        if (Uploads && !part) offsets[0] = 0;
        for (int64_t row = first_row(part); row < last; at += counts[row++]) {
            if (Uploads) offsets[row + 1] = at + counts[row];
            if (!counts[row]) continue;
            char *const flat = values + at * size;
            memcpy(Uploads ? flat : rows[row], Uploads ? rows[row] : flat, counts[row] * size);
        }
    }

    void queue_piece(int piece, bool uploads) const {
        const int64_t start = first_element(piece * threads) * data.element_bytes;
        int64_t end = uploads ? all_bytes : value_bytes;
        if (piece < pieces - 1) end = first_element((piece + 1) * threads) * data.element_bytes;
        queue_copy((uploads ? device : staging) + start, (uploads ? staging : device) + start,
                   end - start);
    }

    /* One thread needs no parallel region, and the work's pragmas then do nothing. */
    template <class Work> void on_threads(Work work) const {
        if (threads == 1) return work();
#pragma omp parallel num_threads(threads)
        work();
    }

    void upload() {
        on_threads([&] {
#pragma omp for schedule(static, 1)
            for (int part = 0; part < parts; part++) count_part(part);
            for (int piece = 0; piece < pieces; piece++) {
#pragma omp for
                for (int i = 0; i < threads; i++) move_part<true>(piece * threads + i);
#pragma omp master
                queue_piece(piece, true);
            }
        });
        wait_for();
    }

    /* It knows the lengths from the upload. */
    void download() const {
        queue_piece(0, false);
        on_threads([&] {
            for (int piece = 0; piece < pieces; piece++) {
#pragma omp master
                {
                    wait_for();
                    if (piece + 1 < pieces) queue_piece(piece + 1, false);
                }
#pragma omp barrier
#pragma omp for nowait
                for (int i = 0; i < threads; i++) move_part<false>(piece * threads + i);
            }
        });
    }

    const sample &data;
    const int threads, pieces, parts;
    const int64_t value_bytes, all_bytes;
    char *const device, *const staging;
    std::vector<int64_t> part_counts;
    std::vector<int> string_lengths;
    const int *const lengths;
};

int threads_for(const sample &data) {
    return data.bytes() < 128 * KB ? 1 : std::min(omp_get_max_threads(), 16);
}

void time_block(const method &who, char *host_block, int64_t bytes,
                void (*copy)(void *to, const void *from, int64_t bytes)) {
    const sample data = block_of(host_block, bytes);
    char *device = scratch(memory::device, bytes);
    measure(who, bytes, {[&] { copy(device, host_block, bytes); }, data.on_device(device)},
            {[&] { copy(host_block, device, bytes); }, data.on_host()});
}

} // namespace

void time_calls(const sample &data, const method &who, const std::function<ferry_array *()> &upload,
                const std::function<void(ferry_array *)> &download) {
    std::unique_ptr<ferry_array, decltype(&ferry_free)> array(nullptr, ferry_free);
    const auto on_device = [&] {
        const ferry_info info = ferry_info_of(array.get());
        return data.on_device([&] { return ferry_values(array.get()); },
                              info.layout == FERRY_PADDED ? info.leading_dimension : 0);
    };
    const outcome uploaded = {[&] { on_device().spoil(); }, [&] { return on_device().is_right(); }};
    measure(who, data.bytes(), {[&] { array.reset(upload()); }, uploaded, [&] { array.reset(); }},
            download ? job{[&] { download(array.get()); }, data.on_host()} : job{});
}

void time_ferry(const sample &data, const method &who, const ferry_options &options) {
    const ferry_host host = data.host();
    const auto upload = [&] {
        ferry_array *array;
        check(ferry_upload(&array, &host, &options));
        return array;
    };
    time_calls(data, who, upload,
               [&](ferry_array *array) { check(ferry_download(&host, array, nullptr)); });
}

void time_memcpy(int64_t bytes, double target) {
    char *block = scratch(memory::heap, bytes);
    time_block(FERRY, block, bytes, [](void *to, const void *from, int64_t count) {
        check(ferry_memcpy(to, from, count, nullptr));
    });
    time_pageable(bytes, target);
}

void time_pageable(int64_t bytes, double target) {
    time_block({"cudaMemcpy", target}, scratch(memory::heap, bytes), bytes, copy_and_wait);
}

void time_bus(int64_t bytes, double target, double target_down) {
    bytes = std::min(bytes, large_bytes()) / 4 * 4; /* the rate is flat long before that */
    time_block({"bus", target, target_down}, scratch(memory::pinned, bytes), bytes, copy_and_wait);
}

void time_flatten(const sample &data, double target) {
    packer(data, memory::heap, 1, 1).time({"flatten", target});
}

void time_expert(const sample &data, double target) {
    packer(data, memory::pinned, threads_for(data), 1).time({"expert", target, target, true});
}

void time_pipelined(const sample &data) {
    packer(data, memory::pinned, threads_for(data), 16).time({"pipelined", 0, 0, true});
}

void time_each_row(const sample &data) {
    const int64_t count = std::min<int64_t>(data.count(), 1000);
    sample head({data.lengths.begin(), data.lengths.begin() + count}, data.element_bytes);
    head.expected = data.expected;
    if (!head.bytes()) return;
    char *device = scratch(memory::device, head.bytes());
    const auto upload = [&] {
        for (int64_t row = 0; row < count; row++)
            if (head.lengths[row])
                queue_copy(device + head.offsets[row] * head.element_bytes, data.rows[row],
                           head.row_bytes(row));
        wait_for();
    };
    measure({"each row"}, head.bytes(), {upload, head.on_device(device)}, {});
}
