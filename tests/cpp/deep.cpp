/* What differs in C++: qualified pointers, classes with lines, and descriptions from templates. */
#include "check.h"

#include <ferry/deep.hpp>

#include <string>
#include <vector>

template <class T> static T peek(const T *twin) {
    T value;
    test_read_device(&value, twin, sizeof value);
    return value;
}

struct qualified {
    double *__restrict data;
    size_t n;
    const int *volatile *__restrict rows;
};

FERRY_STRUCT(qualified_type, qualified) {
    FERRY_VALUES(data, FERRY_COUNT(n));
    FERRY_VALUES(rows, ferry_fixed(2), ferry_fixed(1));
}

static void qualified_pointers() {
    double values[] = {1, 2, 3};
    const int numbers[] = {7, 8}, *volatile rows[] = {numbers + 1, numbers};
    const qualified own[] = {{values, 2, rows}, {values + 2, 1, nullptr}};
    const ferry_graph graph = ferry_graph_of(own, 2, qualified_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, nullptr));
    const qualified twin = peek(ferry_deep_root(copy, qualified));
    CHECK(twin.data != values && peek(twin.data + 1) == 2);
    const int *row = peek(const_cast<const int **>(twin.rows));
    CHECK(row != numbers + 1 && peek(row) == 8);
    ferry_deep_free(copy);

    const ferry_host host = ferry_struct_rows(own, 2, data, n);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, nullptr));
    const double *packed = static_cast<const double *>(ferry_values(array));
    for (int i = 0; i < 3; i++) CHECK(peek(packed + i) == i + 1);
    ferry_free(array);
}

struct sensor {
    ~sensor() {
        delete[] samples;
    }
    std::string name;
    int n;
    float *samples;
};

FERRY_STRUCT(sensor_type, sensor) {
    FERRY_HOST_ONLY(name);
    FERRY_VALUES(samples, FERRY_COUNT(n));
}

static void host_only_string() {
    sensor own{"the first name, too long to lie within the string", 2, new float[2]{4, 5}};
    const ferry_graph graph = ferry_graph_of(&own, 1, sensor_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, nullptr));
    own.name = "short";
    own.samples[1] = 0;
    CHECK_OK(ferry_deep_download(&graph, copy, nullptr));
    CHECK(own.name == "short" && own.samples[1] == 5);
    ferry_deep_free(copy);
}

/* Its members are private, so a template describes it by calls. On the device, its first word is
 * then a pointer to the elements. */
template <class T> class slice {
public:
    slice(const T *first, int64_t count)
        : hidden_(~reinterpret_cast<uintptr_t>(first)), count_(count) {}
    const T *data() const {
        return reinterpret_cast<const T *>(~hidden_);
    }
    int64_t size() const {
        return count_;
    }

private:
    uintptr_t hidden_;
    int64_t count_;
};

template <class T> static void slice_type(ferry_lines *lines) {
    lines->type_name = "slice_type";
    lines->struct_name = "slice";
    lines->element = FERRY_ELEMENT(slice<T>);
    ferry_host &data = ferry_add_line(lines, FERRY_LINE_DATA, "data()", 0, sizeof(void *))->data;
    data.rank = 2;
    data.element = FERRY_ELEMENT(T);
    data.axes[0].indirect = 1;
    data.axes[0].follow = [](const void *entry, void *) -> const void * {
        return static_cast<const slice<T> *>(entry)->data();
    };
    data.axes[1].length =
        ferry_length_callback([](int, const int64_t *, const void *entry,
                                 void *) { return static_cast<const slice<T> *>(entry)->size(); },
                              nullptr);
}

static void described_by_template() {
    std::vector<short> values = {1, 2, 3, 4};
    const slice<short> own(values.data() + 1, 3);
    ferry_graph graph = {};
    graph.root = &own;
    graph.count = 1;
    graph.type = slice_type<short>;
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, nullptr));
    short *twin = peek(static_cast<short **>(ferry_deep_find(copy, &own)));
    for (int i = 0; i < 3; i++) CHECK_EQUAL(peek(twin + i), i + 2);
    test_write_device(twin + 2, values.data(), sizeof(short));
    CHECK_OK(ferry_deep_download(&graph, copy, nullptr));
    CHECK(own.data() == values.data() + 1 && values[3] == 1);
    ferry_deep_free(copy);
}

struct shape {
    int tag;
    union {
        double radius;
        int *corners, *holes;
    };
    int *extra;
};

FERRY_STRUCT(shape_type, shape) {
    FERRY_CASE(tag, 1);
    FERRY_VALUES(corners, ferry_fixed(1));
    FERRY_VALUES(extra, ferry_fixed(1));
    FERRY_CASE(tag, 2);
    FERRY_VALUES(holes, ferry_fixed(1));
}

/* A pointer to a member has no name, by which to tell a union's members apart. */
static void members_under_cases() {
    int corner = 1, extra = 1;
    shape own = {1, {}, &extra};
    own.corners = &corner;
    const ferry::graph<shape> graph(own);
    const ferry::deep copy(graph);
    corner = extra = 2;
    copy.download(graph.only(&shape::radius));
    copy.download(graph.only(&shape::extra));
    CHECK(corner == 2 && extra == 1);
    const ferry_graph either = graph.only(&shape::holes);
    CHECK_FAILS(ferry_deep_download(&either, copy.get(), nullptr), FERRY_ERROR_ARGUMENT,
                "could be corners or holes");
}

namespace narrow {
struct buffer {
    float *values;
};
FERRY_STRUCT(buffer_type, buffer) {
    FERRY_VALUES(values, ferry_fixed(2));
}
} // namespace narrow

namespace wide {
struct buffer {
    double *values;
};
FERRY_STRUCT(buffer_type, buffer) {
    FERRY_VALUES(values, ferry_fixed(2));
}
} // namespace wide

struct both_buffers {
    narrow::buffer *first;
    wide::buffer *second;
};

static ferry_target one_wide(const ferry_site *) {
    return ferry_target_structs(wide::buffer_type, 1);
}

FERRY_STRUCT(both_type, both_buffers) {
    FERRY_LINK(first, narrow::buffer_type);
    FERRY_CHOSEN(second, one_wide);
}

static void types_with_one_name() {
    float floats[2] = {1, 2};
    double doubles[2] = {3, 4};
    narrow::buffer first = {floats};
    wide::buffer second = {doubles};
    both_buffers both = {&first, &second};
    const ferry::deep copy(both);
    doubles[1] = 0;
    copy.download(both);
    CHECK(doubles[1] == 4);
}

int main(int argc, char **argv) try {
    test_start(argc, argv);
    qualified_pointers();
    host_only_string();
    described_by_template();
    members_under_cases();
    types_with_one_name();
    return test_finish();
} catch (const std::exception &error) {
    test_fail(__FILE__, __LINE__, "%s", error.what());
}
