/* Deep copy, beside the code that people write by hand for one struct. */
#include "device.hpp"
#include "sample.hpp"

#include <algorithm>
#include <cstring>
#include <ferry/kernel.h>
#include <memory>
#include <numeric>
#include <random>

constexpr int MEMBERS = 3;

/* Also what the rivals make of an object, whose string is a fourth member. */
template <int Count> struct flat {
    int id, lengths[Count];
    int *members[Count];
};
using record = flat<MEMBERS>;

struct object {
    int id;
    std::vector<int> members[MEMBERS];
    std::string name;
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
    if (task != CHECK) value = static_cast<T>(task == WRITE ? expected : ~expected);
    return value == expected;
}

FERRY_INLINE bool visit_row(int *first, int64_t count, int64_t row, errand task) {
    bool is_right = true;
    for (int j = 0; j < count; j++) is_right &= visit_value(first[j], any_int(row, j), task);
    return is_right;
}

FERRY_INLINE bool visit_name(char *first, int64_t count, errand task) {
    bool is_right = true;
    for (int j = 0; j < count; j++) is_right &= visit_value(first[j], 'A' + j, task);
    return is_right;
}

template <int Count> FERRY_INLINE bool visit(flat<Count> *records, int64_t i, errand task) {
    flat<Count> &own = records[i];
    bool is_right = visit_value(own.id, static_cast<int>(i), task);
    for (int k = 0; k < MEMBERS; k++)
        is_right &= visit_row(own.members[k], own.lengths[k], i * MEMBERS + k, task);
    if constexpr (Count > MEMBERS)
        is_right &=
            visit_name(reinterpret_cast<char *>(own.members[MEMBERS]), own.lengths[MEMBERS], task);
    return is_right;
}

FERRY_INLINE bool visit(object *objects, int64_t i, errand task) {
    object &own = objects[i];
    bool is_right = visit_value(own.id, static_cast<int>(i), task);
    for (int k = 0; k < MEMBERS; k++) {
        const auto row = ferry::view_of(own.members[k]);
        is_right &= visit_row(row.data(), static_cast<int64_t>(row.size()), i * MEMBERS + k, task);
    }
    const auto name = ferry::view_of(own.name);
    return visit_name(name.data(), static_cast<int64_t>(name.size()), task) && is_right;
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

FERRY_KERNEL(visit_flat_objects, (i), (flat<MEMBERS + 1> *)root, (errand)task, (int *)wrong) {
    if (!visit(root, i, task)) *wrong = 1;
}

FERRY_KERNEL(visit_objects, (i), (object *)root, (errand)task, (int *)wrong) {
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
    else if constexpr (std::is_same_v<T, record>)
        check(ferry_for_count(count, visit_records(root, task, wrong.pointer()), nullptr));
    else if constexpr (std::is_same_v<T, object>)
        check(ferry_for_count(count, visit_objects(root, task, wrong.pointer()), nullptr));
    else
        check(ferry_for_count(count, visit_flat_objects(root, task, wrong.pointer()), nullptr));
    return !wrong.to_vector()[0];
}

/* `count` objects on the host, and the root of their latest copy on the device. */
template <class T, class OnDevice = T> struct structure {
    T *host;
    int64_t count, bytes;
    OnDevice *device = nullptr;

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

/* ---- A million structs with three members of 1 to 60 ints each, and as many objects with three
 * such vectors and a string of 1 to 30 letters ---- */

/* How the rivals see either. */
template <class T> constexpr int row_count = std::is_same_v<T, object> ? MEMBERS + 1 : MEMBERS;
template <class T> using flat_of = flat<row_count<T>>;

struct row {
    void *first;
    int length;
    int64_t bytes;
};

row row_of(const record &own, int k) {
    return {own.members[k], own.lengths[k], own.lengths[k] * int64_t{sizeof(int)}};
}

row row_of(object &own, int k) {
    const int length = static_cast<int>(k < MEMBERS ? own.members[k].size() : own.name.size());
    if (k == MEMBERS) return {own.name.data(), length, length};
    return {own.members[k].data(), length, length * int64_t{sizeof(int)}};
}

int64_t room_of(row own) {
    return (own.bytes + 3) & -4;
}

template <class T> int64_t member_bytes(T *first, T *last) {
    int64_t bytes = 0;
    for (; first < last; first++)
        for (int k = 0; k < row_count<T>; k++) bytes += room_of(row_of(*first, k));
    return bytes;
}

template <class T> int64_t flat_bytes(T *host, int64_t count) {
    return count * int64_t{sizeof(flat_of<T>)} + member_bytes(host, host + count);
}

/* A cudaMalloc and a copy for each member. */
template <class T> void time_each_member(T *host, int64_t count) {
    const int64_t table_bytes = count * int64_t{sizeof(flat_of<T>)};
    auto *table = reinterpret_cast<flat_of<T> *>(scratch(memory::device, table_bytes));
    std::vector<flat_of<T>> staged;
    const auto free_members = [&] {
        for (const auto &own : staged)
            for (int *member : own.members) release(memory::device, member);
    };
    const auto upload = [&] {
        staged.resize(count);
        for (int64_t i = 0; i < count; i++) {
            staged[i].id = host[i].id;
            for (int k = 0; k < row_count<T>; k++) {
                const row own = row_of(host[i], k);
                staged[i].lengths[k] = own.length;
                staged[i].members[k] = static_cast<int *>(allocate(memory::device, own.bytes));
                queue_copy(staged[i].members[k], own.first, own.bytes);
            }
        }
        copy_and_wait(table, staged.data(), table_bytes);
    };
    const auto download = [&] {
        copy_and_wait(staged.data(), table, table_bytes);
        for (int64_t i = 0; i < count; i++) {
            host[i].id = staged[i].id;
            for (int k = 0; k < row_count<T>; k++)
                queue_copy(row_of(host[i], k).first, staged[i].members[k],
                           row_of(host[i], k).bytes);
        }
        wait_for();
    };
    const structure<T, flat_of<T>> data = {host, count, flat_bytes(host, count), table};
    data.time({"each member", 100}, upload, download, free_members);
    free_members();
}

/* OpenMP's threads pack parts of the structs into pinned memory, and one copy takes them all. */
template <class T> void time_packer(T *host, int64_t count, double target) {
    constexpr int64_t PARTS = 1024;
    const int64_t bytes = flat_bytes(host, count);
    char *device = scratch(memory::device, bytes);
    char *staging = staging_for(device, memory::pinned, bytes);
    auto *packed = reinterpret_cast<flat_of<T> *>(staging);
    std::vector<int64_t> starts(PARTS + 1, count * int64_t{sizeof *packed});
    const auto first_of = [&](int64_t part) { return count * part / PARTS; };
    const auto pack = [&](int64_t part) {
        for (int64_t i = first_of(part), at = starts[part]; i < first_of(part + 1); i++) {
            packed[i].id = host[i].id;
            for (int k = 0; k < row_count<T>; k++) {
                const row own = row_of(host[i], k);
                memcpy(staging + at, own.first, own.bytes);
                packed[i].lengths[k] = own.length;
                packed[i].members[k] = reinterpret_cast<int *>(device + at);
                at += room_of(own);
            }
        }
    };
    const auto upload = [&] {
        parallel_for(PARTS, [&](int64_t part) {
            starts[part + 1] = member_bytes(host + first_of(part), host + first_of(part + 1));
        });
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        parallel_for(PARTS, pack);
        copy_and_wait(device, staging, bytes);
    };
    const auto unpack = [&](int64_t part) {
        for (int64_t i = first_of(part); i < first_of(part + 1); i++) {
            host[i].id = packed[i].id;
            for (int k = 0; k < row_count<T>; k++) {
                const row own = row_of(host[i], k);
                memcpy(own.first,
                       staging + (reinterpret_cast<char *>(packed[i].members[k]) - device),
                       own.bytes);
            }
        }
    };
    const auto download = [&] {
        copy_and_wait(staging, device, bytes);
        parallel_for(PARTS, unpack);
    };
    const structure<T, flat_of<T>> data = {host, count, bytes,
                                           reinterpret_cast<flat_of<T> *>(device)};
    data.time({"by hand", target, target, true}, upload, download, [] {});
}

template <class T> void time_rows(std::vector<T> &all, double target_over_packer) {
    const auto count = static_cast<int64_t>(all.size());
    structure<T> data = {all.data(), count, flat_bytes(all.data(), count)};
    data.visit_host(WRITE);
    data.time_ferry(ferry::graph(all));
    time_packer(data.host, count, target_over_packer);
    time_each_member(data.host, std::min<int64_t>(count, 500));
}

void time_records() {
    static std::vector<record> records(scaled(1000000));
    uint64_t number = 0;
    for (record &own : records)
        for (int k = 0; k < MEMBERS; k++) {
            own.lengths[k] = 1 + static_cast<int>(hash(~number++) % 60);
            own.members[k] = static_cast<int *>(allocate(memory::heap, row_of(own, k).bytes));
        }
    time_rows(records, NO_SLOWER);
}

void time_objects() {
    static std::vector<object> objects(scaled(1000000));
    uint64_t number = 0;
    for (object &own : objects) {
        for (std::vector<int> &member : own.members) member.resize(1 + hash(~number++) % 60);
        own.name.resize(1 + hash(number) % 30);
    }
    time_rows(objects, 2);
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
    run_case("deep: a million objects", time_objects);
    run_case("deep: a scattered tree", [] { time_tree(false); });
    run_case("deep: the same declared unshared", [] { time_tree(true); });
});

} // namespace
