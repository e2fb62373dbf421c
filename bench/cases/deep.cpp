/* Deep copy, beside the code that people write by hand for one struct. */
#include "device.hpp"
#include "sample.hpp"

#include <algorithm>
#include <cstring>
#include <ferry/deep.h>
#include <ferry/kernel.h>
#include <memory>
#include <numeric>
#include <random>

constexpr int MEMBERS = 3;

struct record {
    int id, lengths[MEMBERS];
    int *members[MEMBERS];
};

struct node {
    node *left, *right;
    int64_t key;
};

FERRY_STRUCT(record_type, record) {
    FERRY_VALUES(members[0], FERRY_COUNT(lengths[0]));
    FERRY_VALUES(members[1], FERRY_COUNT(lengths[1]));
    FERRY_VALUES(members[2], FERRY_COUNT(lengths[2]));
}

FERRY_STRUCT(node_type, node) {
    FERRY_LINK(left, node_type);
    FERRY_LINK(right, node_type);
}

/* ---- The values, on either side. A visit says whether those of one object are right. ---- */

enum errand { WRITE, SPOIL, CHECK };

template <class T> FERRY_INLINE bool visit_value(T &value, int expected, errand task) {
    if (task != CHECK) value = task == WRITE ? expected : ~expected;
    return value == expected;
}

FERRY_INLINE bool visit(record *records, int64_t i, errand task) {
    record &own = records[i];
    bool is_right = visit_value(own.id, static_cast<int>(i), task);
    for (int k = 0; k < MEMBERS; k++)
        for (int j = 0; j < own.lengths[k]; j++)
            is_right &= visit_value(own.members[k][j], any_int(i * MEMBERS + k, j), task);
    return is_right;
}

/* Node i has the children 2i + 1 and 2i + 2, so the bits of i + 1 spell the way to it. */
FERRY_INLINE bool visit(node *at, int64_t i, errand task) {
    int depth = 0;
    while ((i + 1) >> (depth + 1)) depth++;
    while (depth--) at = (i + 1) >> depth & 1 ? at->right : at->left;
    return visit_value(at->key, any_int(i, 0), task);
}

FERRY_KERNEL(visit_records, (i), (record *)root, (errand)task, (int *)wrong) {
    if (!visit(root, i, task)) *wrong = 1;
}

FERRY_KERNEL(visit_nodes, (i), (node *)root, (errand)task, (int *)wrong) {
    if (!visit(root, i, task)) *wrong = 1;
}

namespace {

template <class T> bool visit_device(T *root, int64_t count, errand task) {
    const ferry::array wrong(std::vector<int>(1));
    if constexpr (std::is_same_v<T, node>)
        check(ferry_for_count(count, visit_nodes(root, task, wrong.pointer()), nullptr));
    else
        check(ferry_for_count(count, visit_records(root, task, wrong.pointer()), nullptr));
    return !wrong.to_vector()[0];
}

/* `count` objects on the host, and the root of their latest copy on the device. */
template <class T> struct structure {
    T *host;
    int64_t count, bytes;
    T *device = nullptr;

    void visit_host(errand task) const {
        parallel_for(count, [&](int64_t i) { visit(host, i, task); });
    }

    void time(const method &who, const action &upload, const action &download,
              const action &before_upload) const {
        const outcome there = {[&] { visit_device(device, count, SPOIL); },
                               [&] { return visit_device(device, count, CHECK); }};
        const auto is_back = [&] {
            return parallel_all(count, [&](int64_t i) { return visit(host, i, CHECK); });
        };
        measure(who, bytes, {upload, there, before_upload},
                {download, {[&] { visit_host(SPOIL); }, is_back}});
    }

    void time_ferry(const ferry_graph &graph) {
        std::unique_ptr<ferry_deep, decltype(&ferry_deep_free)> copy(nullptr, ferry_deep_free);
        const auto upload = [&] {
            ferry_deep *made;
            check(ferry_deep_upload(&made, &graph, nullptr));
            copy.reset(made);
            device = ferry_deep_root(made, T);
        };
        const auto download = [&] { check(ferry_deep_download(&graph, copy.get(), nullptr)); };
        time(FERRY, upload, download, [&] { copy.reset(); });
    }
};

/* ---- A million structs, with three members of 1 to 60 ints each ---- */

int64_t bytes_of(const record &own, int member) {
    return own.lengths[member] * int64_t{sizeof(int)};
}

int64_t member_bytes(const record *first, const record *last) {
    int64_t bytes = 0;
    for (; first < last; first++)
        for (int k = 0; k < MEMBERS; k++) bytes += bytes_of(*first, k);
    return bytes;
}

structure<record> first_records(record *host, int64_t count) {
    return {host, count, count * int64_t{sizeof(record)} + member_bytes(host, host + count)};
}

/* A cudaMalloc and a copy for each member. */
void time_each_member(structure<record> data) {
    const int64_t table_bytes = data.count * int64_t{sizeof(record)};
    data.device = reinterpret_cast<record *>(scratch(memory::device, table_bytes));
    std::vector<record> staged;
    const auto free_members = [&] {
        for (const record &own : staged)
            for (int *member : own.members) release(memory::device, member);
    };
    const auto upload = [&] {
        staged.assign(data.host, data.host + data.count);
        for (record &own : staged)
            for (int k = 0; k < MEMBERS; k++) {
                void *member = allocate(memory::device, bytes_of(own, k));
                queue_copy(member, own.members[k], bytes_of(own, k));
                own.members[k] = static_cast<int *>(member);
            }
        copy_and_wait(data.device, staged.data(), table_bytes);
    };
    const auto download = [&] {
        copy_and_wait(staged.data(), data.device, table_bytes);
        for (int64_t i = 0; i < data.count; i++) {
            data.host[i].id = staged[i].id;
            for (int k = 0; k < MEMBERS; k++)
                queue_copy(data.host[i].members[k], staged[i].members[k], bytes_of(staged[i], k));
        }
        wait_for();
    };
    data.time({"each member", 100}, upload, download, free_members);
    free_members();
}

/* OpenMP's threads pack parts of the structs into pinned memory, and one copy takes them all. */
void time_packer(structure<record> data) {
    constexpr int64_t PARTS = 1024;
    char *device = scratch(memory::device, data.bytes);
    char *staging = staging_for(device, memory::pinned, data.bytes);
    record *packed = reinterpret_cast<record *>(staging);
    data.device = reinterpret_cast<record *>(device);
    std::vector<int64_t> starts(PARTS + 1, data.count * int64_t{sizeof(record)});
    const auto first_of = [&](int64_t part) { return data.count * part / PARTS; };
    const auto pack = [&](int64_t part) {
        for (int64_t i = first_of(part), at = starts[part]; i < first_of(part + 1); i++) {
            record own = data.host[i];
            for (int k = 0; k < MEMBERS; at += bytes_of(own, k++)) {
                memcpy(staging + at, own.members[k], bytes_of(own, k));
                own.members[k] = reinterpret_cast<int *>(device + at);
            }
            packed[i] = own;
        }
    };
    const auto upload = [&] {
        parallel_for(PARTS, [&](int64_t part) {
            starts[part + 1] =
                member_bytes(data.host + first_of(part), data.host + first_of(part + 1));
        });
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        parallel_for(PARTS, pack);
        copy_and_wait(device, staging, data.bytes);
    };
    const auto download = [&] {
        copy_and_wait(staging, device, data.bytes);
        parallel_for(data.count, [&](int64_t i) {
            data.host[i].id = packed[i].id;
            for (int k = 0; k < MEMBERS; k++) {
                const int64_t at = reinterpret_cast<char *>(packed[i].members[k]) - device;
                memcpy(data.host[i].members[k], staging + at, bytes_of(packed[i], k));
            }
        });
    };
    data.time({"by hand", NO_SLOWER, NO_SLOWER, true}, upload, download, [] {});
}

void time_records() {
    static std::vector<record> records(scaled(1000000));
    uint64_t row = 0;
    for (record &own : records)
        for (int k = 0; k < MEMBERS; k++) {
            own.lengths[k] = 1 + static_cast<int>(hash(~row++) % 60);
            own.members[k] = static_cast<int *>(allocate(memory::heap, bytes_of(own, k)));
        }
    structure<record> data = first_records(records.data(), static_cast<int64_t>(records.size()));
    data.visit_host(WRITE);
    data.time_ferry(ferry_graph_of(data.host, data.count, record_type));
    time_packer(data);
    time_each_member(first_records(data.host, 500));
}

/* ---- A tree of four million nodes, each from its own malloc and in no order ---- */

structure<node> make_tree() {
    static std::vector<node *> nodes(scaled(4000000));
    const auto count = static_cast<int64_t>(nodes.size());
    for (node *&own : nodes) own = static_cast<node *>(allocate(memory::heap, sizeof(node)));
    std::shuffle(nodes.begin(), nodes.end(), std::minstd_rand(count));
    const auto child = [&](int64_t i) { return i < count ? nodes[i] : nullptr; };
    parallel_for(count, [&](int64_t i) {
        *nodes[i] = {child(2 * i + 1), child(2 * i + 2), any_int(i, 0)};
    });
    return {nodes[0], count, count * int64_t{sizeof(node)}};
}

/* Breadth first, which lets it fetch ahead. It relies on no node being shared, and keeps the order
 * of the host's nodes so that threads can share the download. */
void time_flattener(structure<node> data) {
    constexpr int64_t AHEAD = 16;
    char *device = scratch(memory::device, data.bytes);
    node *packed = reinterpret_cast<node *>(staging_for(device, memory::pinned, data.bytes));
    data.device = reinterpret_cast<node *>(device);
    std::vector<node *> order(data.count + AHEAD);
    const auto upload = [&] {
        int64_t placed = 0;
        const auto place = [&](node *host) {
            order[placed] = host;
            return host ? data.device + placed++ : nullptr;
        };
        place(data.host);
        for (int64_t i = 0; i < placed; i++) {
            __builtin_prefetch(order[i + AHEAD]);
            if (order[i + AHEAD]) __builtin_prefetch(&order[i + AHEAD]->key);
            const node own = *order[i];
            packed[i] = {place(own.left), place(own.right), own.key};
        }
        copy_and_wait(device, packed, data.bytes);
    };
    const auto download = [&] {
        copy_and_wait(packed, device, data.bytes);
        parallel_for(data.count, [&](int64_t i) { order[i]->key = packed[i].key; });
    };
    data.time({"by hand", 0, 0, true}, upload, download, [] {});
}

void time_tree(bool is_declared_unshared) {
    static structure<node> data = make_tree();
    ferry_graph graph = ferry_graph_of(data.host, 1, node_type);
    graph.unshared = is_declared_unshared;
    data.time_ferry(graph);
    time_flattener(data);
}

const table deep([] {
    run_case("deep: a million structs", time_records);
    run_case("deep: a scattered tree", [] { time_tree(false); });
    run_case("deep: the same declared unshared", [] { time_tree(true); });
});

} // namespace
