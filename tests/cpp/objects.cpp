/* Standard members and aggregates, on the device and back. It is built with each standard library,
 * and as C++17 and C++20. */
#include "objects.hpp"
#include "throws.hpp"

#include <algorithm>
#include <ferry/ferry.hpp>
#include <map>

template <class T> static T peek(const T *twin) {
    T value;
    test_read_device(&value, twin, sizeof value);
    return value;
}

/* The first word of a member on the device, where a vector and a smart pointer have their row. */
template <class T> static T *row_of(const void *member) {
    return peek(static_cast<T *const *>(member));
}

FERRY_KERNEL(visit_by_view, (i), (event *)events, (int)step, (uint64_t *)hashes) {
    hashes[i] = visit_events<by_view>(events + i, step);
}

/* With C++20, nvcc's relaxed constexpr lets kernels call a member's own functions. */
#if !defined(__CUDACC__) || (defined(__CUDACC_RELAXED_CONSTEXPR__) && __cplusplus > 201703L)
#define OWN_WAY by_itself
#else
#define OWN_WAY by_view
#endif

FERRY_KERNEL(visit_by_itself, (i), (event *)events, (int)step, (uint64_t *)hashes) {
    digest sum = {0, step};
    visit_row<OWN_WAY>(sum, events[i].name);
    for (track &each : OWN_WAY::of(events[i].tracks)) visit_track<OWN_WAY>(sum, each);
    hashes[i] = sum.hash;
}

static void check_same(std::vector<event> &events, std::vector<event> &expected) {
    for (size_t i = 0; i < events.size(); i++) {
        CHECK(visit_events<by_itself>(&events[i], 0) == visit_events<by_itself>(&expected[i], 0));
        CHECK(events[i].name.capacity() == expected[i].name.capacity());
        CHECK(events[i].weights.second.capacity() == expected[i].weights.second.capacity());
        CHECK(events[i].shared.use_count() == expected[i].shared.use_count());
    }
}

/* A twin of the events, from the same seed, has done to it on the host what kernels do. */
static void random_events(uint64_t seed, int count) {
    event_maker maker(seed), twin_maker(seed);
    std::vector<event> events = maker.events(count), expected = twin_maker.events(count);
    const ferry::array hashes{std::vector<uint64_t>(events.size())};
    const int64_t allocations = ferry_counters_of(nullptr).allocations;
    ferry::deep copy(events);
    CHECK_EQUAL(ferry_counters_of(nullptr).allocations, allocations + 1);

    for (int round = 0; round < 2; round++) {
        CHECK_OK(ferry_for_count(count, visit_by_view(copy.root(), 1, hashes.pointer()), nullptr));
        const std::vector<uint64_t> seen = hashes.to_vector();
        for (size_t i = 0; i < events.size(); i++)
            CHECK(seen[i] == visit_events<by_itself>(&expected[i], 1));
        copy.download(events);
        check_same(events, expected);
        for (size_t i = 0; i < events.size(); i++) {
            visit_events<by_itself>(&events[i], 2);
            visit_events<by_itself>(&expected[i], 2);
        }
        copy.refresh(events);
    }

    CHECK_OK(ferry_for_count(count, visit_by_itself(copy.root(), 0, hashes.pointer()), nullptr));
    const std::vector<uint64_t> seen = hashes.to_vector();
    for (size_t i = 0; i < events.size(); i++) {
        digest sum = {0, 0};
        visit_row<by_itself>(sum, expected[i].name);
        for (track &each : expected[i].tracks) visit_track<by_itself>(sum, each);
        CHECK(seen[i] == sum.hash);
        if (events[i].shared)
            CHECK(row_of<calibration>(&copy.root()[i].shared) ==
                  copy.address(events[i].shared.get()));
    }
}

static void spare_capacity_stays() {
    track own = {1, {{1, 2}}, {}};
    own.hits.reserve(1000000);
    const ferry::deep copy(own);
    CHECK(copy.info().device_bytes < 1000);
    point *const *words = reinterpret_cast<point *const *>(&copy.root()->hits);
    CHECK(peek(words + 2) == peek(words) + 1);
    copy.download(own);
    CHECK(own.hits.capacity() == 1000000);
}

static void errors() {
    event_maker maker(5);
    std::vector<event> events = maker.events(3);
    events[1].tracks.resize(2);
    ferry::deep copy(events);
    events[1].tracks[1].hits.push_back({});
    CHECK_THROWS(FERRY_ERROR_SHAPE, "root[1].<member 4>[1].<member 2> has changed on the host",
                 copy.download(events));
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "is in no object", copy.address(&copy));
    const ferry::deep moved = std::move(copy);
    CHECK(moved.root());
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "copy is NULL", ferry::deep<event>().root());
    CHECK(!ferry::deep(std::vector<event>()).root());
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "view[99] is out of bounds",
                 (ferry::view_of<std::string, true>(events[0].name)[99]));
}

/* ---- Classes with lines ---- */

namespace {

/* [class] */
template <class Key, class Value> class table {
public:
    table(std::vector<Key> keys, Value *values, int count)
        : keys_(std::move(keys)), values_(values),
          scratch_(new float[static_cast<size_t>(count)]()), count_(count) {}

private:
    FERRY_FRIEND(table_type);
    std::vector<Key> keys_;
    Value *values_;
    std::unique_ptr<float[]> scratch_;
    std::map<Key, int> index_;
    int count_;
};

FERRY_STRUCT(table_type, table<int, double>) {
    FERRY_MEMBER(keys_);
    FERRY_VALUES(values_, FERRY_COUNT(count_));
    FERRY_MEMBER_ARRAY(scratch_, FERRY_COUNT(count_));
    FERRY_HOST_ONLY(index_);
}
/* [/class] */

/* Only the pointers have lines. The vectors get theirs unasked, outside the case. */
struct detector {
    int kind;
    std::vector<table<int, double>> tables;
    long *counts;
    struct {
        std::vector<char> mask;
        int *raw;
    } inner;
};

FERRY_STRUCT(detector_type, detector) {
    FERRY_VALUES(inner.raw, ferry_fixed(1));
    FERRY_CASE(kind, 1);
    FERRY_VALUES(counts, ferry_fixed(2));
}

struct no_default {
    explicit no_default(int given) : value(given) {}
    int value;
};

struct empty_base {};

struct site : empty_base {
    no_default number;
    detector first;
    std::unique_ptr<detector> second;
};

} // namespace

static void classes_with_lines() {
    double values[] = {4, 5};
    long counts[] = {6, 7};
    int raw = 8;
    site own = {{}, no_default(3), {0, {}, nullptr, {{'a'}, &raw}}, std::make_unique<detector>()};
    own.first.tables.emplace_back(std::vector<int>{1, 2}, values, 2);
    own.second->kind = 1;
    own.second->counts = counts;
    const ferry::deep copy(own);
    const detector *first = &copy.root()->first, *second = row_of<detector>(&copy.root()->second);
    CHECK(peek(&copy.root()->number.value) == 3 && peek(peek(&first->inner.raw)) == 8);
    CHECK(peek(row_of<char>(&first->inner.mask)) == 'a' && peek(peek(&second->counts) + 1) == 7);
    void *const *words = row_of<void *>(&first->tables);
    CHECK(peek(row_of<int>(words) + 1) == 2 && peek(row_of<double>(words + 3) + 1) == 5);
    CHECK(row_of<float>(words + 4) && peek(row_of<float>(words + 4) + 1) == 0);
    CHECK(!row_of<char>(words + 5) && !row_of<char>(words + 7));
}

/* ---- Pointers that have no line ---- */

struct c_struct {
    int n;
    union {
        int whole;
        float real;
    };
    unsigned bits : 2;
    double grid[50][50];
    struct {
        float *rows[3];
    } inner;
    float *listed, *on_device;
};

FERRY_STRUCT(c_struct_type, c_struct) {
    FERRY_VALUES(listed, FERRY_COUNT(n));
    FERRY_AS_IS(on_device);
}

struct forgetful {
    std::string name;
    float *forgotten = nullptr;
};

FERRY_STRUCT(forgetful_type, forgetful) {}

struct caption {
    std::string_view text;
};

struct wrapped {
    std::pair<int, float *> pair;
    std::array<std::optional<float *>, 2> maybe;
    caption *plain;
};

FERRY_STRUCT(wrapped_type, wrapped) {
    FERRY_VALUES(plain, ferry_fixed(1));
}

static void wrapped_pointers_with_no_line() {
    float value = 1;
    caption empty, full = {"on the host"};
    const auto refused_at = [](const wrapped &own, size_t offset) {
        const std::string message =
            "wrapped holds a host address at offset " + std::to_string(offset);
        CHECK_THROWS(FERRY_ERROR_ARGUMENT, message.c_str(), ferry::deep(own));
    };
    const ferry::deep with_none(wrapped{{}, {}, &empty});
    refused_at({{1, &value}, {}, &empty}, 8);
    refused_at({{}, {std::nullopt, &value}, &empty}, 32);
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "the elements of plain in wrapped hold a host address",
                 ferry::deep(wrapped{{}, {}, &full}));
}

static void pointers_with_no_line() {
    float values[] = {1, 2};
    std::vector<c_struct> structs(3, {2, {0}, 1, {}, {}, values, values});
    ferry::deep copy(structs);
    CHECK(peek(&copy.root()->on_device) == values && peek(&copy.root()->listed) != values);
    structs[2].inner.rows[1] = values;
    const std::string offset = std::to_string(offsetof(c_struct, inner) + sizeof(float *));
    const std::string message =
        "c_struct holds a host address at offset " + offset + ", but has no";
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, message.c_str(), ferry::deep(structs));
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, message.c_str(), copy.refresh(structs));

    forgetful own;
    const ferry::deep while_null(own);
    own.forgotten = values;
    while_null.download(own);
    CHECK(own.forgotten == values);
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "forgetful holds a host address at", ferry::deep(own));

    if (!test_backend_is("cuda")) return;
    const ferry::array on_device(std::vector<float>(2));
    own.forgotten = on_device.pointer();
    CHECK(peek(&ferry::deep(own).root()->forgotten) == on_device.pointer());
}

/* [first] */
struct hit {
    float energy;
    std::vector<int> cells;
};

struct shower {
    std::string name;
    std::vector<hit> hits;
    std::unique_ptr<shower> child;
};

FERRY_KERNEL(calibrate, (i), (shower *)showers) {
    for (shower *at = showers + i; at; at = ferry::view_of(at->child))
        for (hit &each : ferry::view_of(at->hits))
            each.energy *= static_cast<float>(ferry::view_of(each.cells).size());
}

static void calibrate_all(std::vector<shower> &showers) {
    ferry::deep copy(showers);
    ferry::check(ferry_for_count(showers.size(), calibrate(copy.root()), nullptr));
    copy.download(showers);
}
/* [/first] */

static void first_example() {
    std::vector<shower> showers(1);
    showers[0].child = std::make_unique<shower>(shower{"inner", {{2, {7, 8, 9}}}, nullptr});
    calibrate_all(showers);
    CHECK(showers[0].child->hits[0].energy == 6);
}

/* [relink] */
struct field {
    std::vector<double> u, u_new;
    std::unique_ptr<field> coarse;
    std::shared_ptr<calibration> shared;
    std::string name;
};

FERRY_KERNEL(step_field, (i), (field *)fields) {
    for (double &value : ferry::view_of(fields[i].u_new)) value = 1;
    ferry::swap_members(fields[i].u, fields[i].u_new);
}

static void step_all(std::vector<field> &fields) {
    ferry::graph graph(fields);
    graph.relink = 1;
    const ferry::deep copy(graph);
    ferry::check(ferry_for_count(fields.size(), step_field(copy.root()), nullptr));
    copy.download(graph);
}
/* [/relink] */

FERRY_KERNEL(trade, (i), (field *)fields) {
    ferry::swap_members(fields[i].coarse, fields[i + 1].coarse);
    ferry::swap_members(fields[i].shared, fields[i + 1].shared);
    ferry::pop_back(fields[i].u);
}

static void relinked_owners() {
    std::vector<field> fields(2);
    fields[0].u = {5, 5, 5};
    fields[0].u_new.reserve(100);
    fields[0].u_new.resize(2);
    fields[0].coarse = std::make_unique<field>();
    fields[1].u.reserve(7);
    const auto shared = fields[1].shared = std::make_shared<calibration>();
    step_all(fields);
    CHECK(fields[0].u == std::vector<double>(2, 1) && fields[0].u.capacity() == 100);
    CHECK(fields[0].u_new == std::vector<double>(3, 5) && fields[1].u_new.capacity() == 7);

    ferry::graph graph(fields);
    graph.relink = 1;
    const ferry::deep copy(graph);
    CHECK_OK(ferry_for_count(1, trade(copy.root()), nullptr));
    const ferry::deep on_host = copy.download_new();
    CHECK(on_host.root()[0].u.size() == 1 && on_host.root()[1].coarse->name.empty());
    copy.download(graph);
    CHECK(fields[0].u.size() == 1 && fields[0].u.capacity() == 100 && fields[1].coarse);
    CHECK(!fields[0].coarse && fields[0].shared == shared && shared.use_count() == 2);

    /* The host would then free it twice. */
    field *twin = row_of<field>(&copy.root()[1].coarse);
    test_write_device(&copy.root()[0].coarse, &twin, sizeof twin);
    CHECK_THROWS(FERRY_ERROR_SHAPE, "root[0].<member 3> owns its memory", copy.download(graph));
    CHECK(!fields[0].coarse);
}

struct chosen_pair {
    void *own;
};

struct pair_of_rows {
    std::vector<double> u, u_new;
};

FERRY_STRUCT(pair_type, pair_of_rows) {}

FERRY_KERNEL(swap_rows, (i), (pair_of_rows *)pairs) {
    ferry::swap_members(pairs[i].u, pairs[i].u_new);
}

static ferry_target one_pair(const ferry_site *) {
    return ferry_target_structs(pair_type, 1);
}

FERRY_STRUCT(chosen_pair_type, chosen_pair) {
    FERRY_CHOSEN(own, one_pair);
}

static void owners_behind_a_chooser() {
    pair_of_rows own = {{5}, {6}};
    chosen_pair root = {&own};
    ferry::graph graph(root);
    graph.relink = 1;
    const ferry::deep copy(graph);
    CHECK_OK(ferry_for_count(1, swap_rows(ferry_deep_address(copy.get(), &own)), nullptr));
    copy.download(graph);
    CHECK(own.u[0] == 6 && own.u_new[0] == 5);
}

static void one_member() {
    event_maker maker(8);
    std::vector<event> events = maker.events(20);
    events[4].tracks.assign(1, {1, {{1, 2}}, {}});
    const ferry::deep copy(events);
    point &first = events[4].tracks[0].hits[0];
    events[4].id = -1;
    first = {-1, -1};
    copy.download(ferry::graph(events).only(&point::y));
    CHECK(events[4].id == -1 && first.x == -1 && first.y == 2);

    std::vector<event> expected = event_maker(8).events(20);
    for (event &each : events) std::fill(each.name.begin(), each.name.end(), '?');
    const std::vector<event *> listed = {&events[4], &events[7]};
    copy.download(
        ferry::graph(events).only_objects(listed).only(&event::name).only(&event::tracks));
    for (size_t i = 0; i < events.size(); i++)
        CHECK(events[i].name ==
              (i == 4 || i == 7 ? expected[i].name : std::string(expected[i].name.size(), '?')));
    CHECK(events[4].id == -1 && events[4].tracks[0].hits[0].x == 1);
    copy.download(ferry::graph(events).only_subtree(&events[4]).only_range(&events[5].id, 1));
    CHECK(events[4].id == expected[4].id);
}

struct numbered {
    int number;
};

struct record : numbered {
    std::string in, out;
    std::vector<std::vector<int>> old, now;
};

FERRY_STRUCT(record_type, record) {
    FERRY_MEMBER(in);
    FERRY_MEMBER(out);
    FERRY_MEMBER(old);
    FERRY_MEMBER(now);
}

static void members_of_one_type() {
    record own = {{1}, "a", "a", {{1}}, {{1}}};
    const ferry::deep copy(own);
    own.number = own.old[0][0] = own.now[0][0] = 2;
    own.in[0] = own.out[0] = 'b';
    copy.download(ferry::graph(own).only(&record::out).only(&record::now));
    CHECK(own.number == 2 && own.in == "b" && own.old[0][0] == 2);
    CHECK(own.out == "a" && own.now[0][0] == 1);
    copy.download(ferry::graph(own).only<record>(&record::number));
    CHECK(own.number == 1 && own.in == "b");
    own.in = "longer";
    CHECK_THROWS(FERRY_ERROR_SHAPE, "on the host", copy.download(own));
}

int main(int argc, char **argv) try {
    test_start(argc, argv);
    for (uint64_t seed = 0; seed < 20; seed++) random_events(seed, 1 + static_cast<int>(seed));
    random_events(20, 1500);
    spare_capacity_stays();
    errors();
    classes_with_lines();
    pointers_with_no_line();
    wrapped_pointers_with_no_line();
    first_example();
    relinked_owners();
    owners_behind_a_chooser();
    one_member();
    members_of_one_type();
    return test_finish();
} catch (const std::exception &error) {
    test_fail(__FILE__, __LINE__, "%s", error.what());
}
