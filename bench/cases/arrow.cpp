/* Arrow columns: whole, in chunks, and as shuffled rows. */
#include "device.hpp"
#include "transfers.hpp"

#include <cstring>
#include <ferry/interop.h>
#include <memory>

namespace {

template <class Struct> void mark_released(Struct *held) {
    held->release = nullptr;
}

/* A sample as a column of lists or strings, in chunks that are slices of one array. */
class arrow_column {
public:
    arrow_column(sample &rows, int64_t chunks) : data(rows), chunk_rows(rows.count() / chunks + 1) {
        block.resize(data.bytes());
        rows.place_in(block.data());
        for (int64_t row = 0; row <= data.count(); row++)
            offsets.push_back(static_cast<int32_t>(data.offsets[row] - (data.is_text() ? row : 0)));
        for (int64_t row = 0; data.is_text() && row < data.count(); row++)
            letters += data.rows[row];
        open();
    }

    ferry_array *upload(const ferry_selection *rows = nullptr) const {
        ferry_item item = {};
        check(ferry_table_select(&item, table.get(), nullptr, rows, nullptr));
        check(ferry_upload_all(&item, 1, nullptr));
        return item.array;
    }

    ferry_host csr() const {
        return ferry_csr(reinterpret_cast<const int *>(block.data()), data.count(), offsets.data());
    }

    const sample &data;
    std::vector<int32_t> offsets;

private:
    void open() {
        ArrowArrayStream stream = {};
        stream.get_schema = [](ArrowArrayStream *self, ArrowSchema *schema) {
            *schema = static_cast<arrow_column *>(self->private_data)->make_schema();
            return 0;
        };
        stream.get_next = [](ArrowArrayStream *self, ArrowArray *chunk) {
            *chunk = static_cast<arrow_column *>(self->private_data)->next_chunk();
            return 0;
        };
        stream.release = mark_released;
        stream.private_data = this;
        ferry_table *opened;
        check(ferry_table_open_stream(&opened, &stream));
        table.reset(opened);
    }

    ArrowSchema make_schema() {
        item_field.format = "i";
        item_field.release = mark_released;
        ArrowSchema schema = item_field;
        schema.format = data.is_text() ? "u" : "+l";
        schema.n_children = !data.is_text();
        schema.children = fields;
        return schema;
    }

    ArrowArray next_chunk() {
        if (next_row >= data.count()) return {};
        item_buffers[1] = block.data();
        buffers[1] = offsets.data();
        buffers[2] = letters.data();
        items.length = offsets.back();
        items.n_buffers = 2;
        items.buffers = item_buffers;
        items.release = mark_released;
        ArrowArray chunk = items;
        chunk.offset = next_row;
        chunk.length = std::min(chunk_rows, data.count() - next_row);
        chunk.n_buffers = data.is_text() ? 3 : 2;
        chunk.buffers = buffers;
        chunk.n_children = !data.is_text();
        chunk.children = children;
        next_row += chunk_rows;
        return chunk;
    }

    const int64_t chunk_rows;
    int64_t next_row = 0;
    std::vector<char> block;
    std::string letters;
    ArrowSchema item_field = {}, *fields[1] = {&item_field};
    ArrowArray items = {}, *children[1] = {&items};
    const void *buffers[3] = {}, *item_buffers[2] = {};
    std::unique_ptr<ferry_table, decltype(&ferry_table_close)> table{nullptr, ferry_table_close};
};

using uploader = std::function<ferry_array *()>;
using array_owner = std::unique_ptr<ferry_array, decltype(&ferry_free)>;

void time_whole(const sample &data, const method &who, const uploader &upload) {
    array_owner array(nullptr, ferry_free);
    measure(who, data.bytes(),
            {[&] { array.reset(upload()); },
             data.on_device([&] { return ferry_values(array.get()); }), [&] { array.reset(); }},
            {});
}

ferry_array *upload_host(const ferry_host &host) {
    ferry_array *array;
    check(ferry_upload(&array, &host, nullptr));
    return array;
}

void time_column(sample data, int64_t chunks) {
    const arrow_column column(data, chunks);
    time_whole(data, FERRY, [&] { return column.upload(); });
    time_whole(data, {"plain", NO_SLOWER, 0},
               [&] { return upload_host(data.is_text() ? data.host() : column.csr()); });
}

/* Each run takes other rows, so that none is in a cache. The rival lists the rows' addresses on one
 * thread, and has no chunks to search. */
void time_shuffled(sample data) {
    const arrow_column column(data, 1000);
    const int64_t count = std::min<int64_t>(8192, data.count());
    std::vector<int64_t> indexes(count);
    array_owner array(nullptr, ferry_free);
    uint64_t draws = 0;
    const auto shuffle = [&] {
        array.reset();
        for (int64_t &index : indexes) index = static_cast<int64_t>(hash(draws++) % data.count());
    };
    const auto bytes = [&] { return ferry_info_of(array.get()).count * data.element_bytes; };
    const auto is_right = [&] {
        const char *next = static_cast<const char *>(fetch(ferry_values(array.get()), bytes()));
        for (const int64_t row : indexes) {
            if (memcmp(next, data.rows[row], data.row_bytes(row)) != 0) return false;
            next += data.row_bytes(row);
        }
        return true;
    };
    const auto time = [&](const method &who, const uploader &upload) {
        const outcome result = {[&] { set_on_device(ferry_values(array.get()), 0, bytes()); },
                                is_right};
        measure(who, data.bytes() / data.count() * count,
                {[&] { array.reset(upload()); }, result, shuffle}, {});
    };
    ferry_selection selection = {};
    selection.indexes = indexes.data();
    selection.count = count;
    time(FERRY, [&] { return column.upload(&selection); });

    std::vector<const int *> rows(count);
    std::vector<int> lengths(count);
    const int *values = static_cast<const int *>(column.csr().root);
    time({"plain", NO_SLOWER, 0}, [&] {
        for (int64_t i = 0; i < count; i++) {
            rows[i] = values + column.offsets[indexes[i]];
            lengths[i] = column.offsets[indexes[i] + 1] - column.offsets[indexes[i]];
        }
        return upload_host(ferry_jagged(rows.data(), count, lengths.data()));
    });
}

sample lists_of(int shortest, int longest) {
    return sample(lengths_between(shortest, longest, scaled(80 * MB) / 4));
}

sample strings() {
    sample data(lengths_between(10, 44, scaled(80 * MB)), 1);
    data.expected = [](void *first, int64_t row, int length) {
        memset(first, static_cast<int>('a' + row % 26), length - 1);
        static_cast<char *>(first)[length - 1] = 0;
    };
    return data;
}

const table arrow([] {
    run_case("arrow: lists of 58 to 1211", [] { time_column(lists_of(58, 1211), 1); });
    run_case("arrow: lists of 1 to 19 in 1000 chunks", [] { time_column(lists_of(1, 19), 1000); });
    run_case("arrow: strings in 1000 chunks", [] { time_column(strings(), 1000); });
    run_case("arrow: 8192 shuffled lists of 1 to 19", [] { time_shuffled(lists_of(1, 19)); });
    run_case("arrow: 8192 shuffled lists of 58 to 1211", [] { time_shuffled(lists_of(58, 1211)); });
});

} // namespace
