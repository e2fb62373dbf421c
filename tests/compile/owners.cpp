/* Which C++ structs a description may be written for. As it stands, this must compile without a
 * warning. With -DWRONG it holds 19 mistakes, which must give one error each. */
#include <ferry/deep.hpp>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

using std::string;
using std::vector;

/* ---- Classes that hold no host address, however they are copied ---- */

struct point {
    explicit point(int);
    point(const point &);
    ~point();
    double x, y;
};

struct label {
    label(const string &);
    char text[8];
};

struct plain {
    point corner;
    std::pair<int, float> pair;
    std::optional<label> maybe;
    std::array<point, 2> ends;
    std::atomic<int> hits;
    unsigned flag : 1;
    union {
        int whole;
        float real;
    };
    double grid[40][40];
};

FERRY_STRUCT(point_type, point) {}
FERRY_STRUCT(plain_type, plain) {}

struct borrowing {
    ~borrowing();
    int &count;
};

FERRY_STRUCT(borrowing_type, borrowing) {}

/* What a binding would not compile for. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
struct odd {
    int n = 0;
    struct {
        float *first, *second;
    };
    float rest[];
};
#pragma GCC diagnostic pop

FERRY_STRUCT(odd_type, odd) {
    FERRY_VALUES(rest, FERRY_COUNT(n));
}

/* ---- Owners that have their lines ---- */

class buffer {
public:
    buffer();
    buffer(const buffer &);
    buffer(buffer &&) noexcept;
    ~buffer();
    int n;
    float *data;
};

FERRY_STRUCT(buffer_type, buffer) {
    FERRY_VALUES(data, FERRY_COUNT(n));
}

struct named {
    int id;
    std::map<int, int> index;
};

FERRY_STRUCT(named_type, named) {
    FERRY_HOST_ONLY(index);
}

struct hidden;

struct indexed {
    string name;
    std::map<int, int> index;
};

struct model {
    ~model();
    char title[5000];
    string first, second[2];
    named parts[2];
    indexed inner;
    buffer whole, by_path;
    std::function<void()> reports[3];
    std::optional<string> note;
    std::shared_ptr<hidden> shared;
    vector<float *> rows;
    std::mutex lock;
};

#define MODEL_LINES                                                                                \
    FERRY_HOST_ONLY(first);                                                                        \
    FERRY_VALUES(by_path.data, FERRY_COUNT(by_path.n));                                            \
    FERRY_HOST_ONLY(rows);                                                                         \
    FERRY_HOST_ONLY(lock)

FERRY_STRUCT(model_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(reports);
    FERRY_HOST_ONLY(inner.index);
    FERRY_HOST_ONLY(shared);
}

template <class Member> struct holder {
    int n;
    Member member;
};

struct derived : holder<string> {
    vector<int> more;
};

FERRY_STRUCT(derived_type, derived) {
    FERRY_MEMBER(member);
    FERRY_MEMBER(more);
}

template <class T> ferry_graph graph_of(const T *objects) {
    return ferry::graph<T>(objects, 1);
}

template ferry_graph graph_of(const holder<vector<named>> *);
template ferry_graph graph_of(const holder<std::pair<derived, std::atomic<long>>> *);

/* ---- Selections ---- */

struct spot {
    float x, y;
};

template <class Member> ferry_graph xs_of(const holder<Member> &own) {
    return ferry::graph(own).only(&spot::x);
}

template ferry_graph xs_of(const holder<vector<spot>> &);

#ifdef WRONG

template ferry_graph xs_of(const holder<std::pair<spot, vector<spot>>> &);
template ferry_graph xs_of(const holder<vector<holder<spot[2]>>> &);

struct shares_base : virtual spot {
    vector<int> more;
};

FERRY_STRUCT(shares_base_type, shares_base) {
    FERRY_MEMBER(more);
}

struct only_base : virtual spot {};

FERRY_STRUCT(holds_only_base_type, holder<only_base>) {}

struct law {
    virtual double stress() const;
};

struct constructed {
    constructed();
    vector<float> hits;
};

struct longer : indexed {
    int more;
};

FERRY_STRUCT(no_array_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(inner.index);
    FERRY_HOST_ONLY(shared);
}

FERRY_STRUCT(no_inner_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(reports);
    FERRY_HOST_ONLY(shared);
}

FERRY_STRUCT(no_shared_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(reports);
    FERRY_HOST_ONLY(inner.index);
}

FERRY_STRUCT(constant_type, holder<vector<bool>>) {
    FERRY_CONSTANT(member);
}

FERRY_STRUCT(function_type, holder<std::function<void()>>) {}
FERRY_STRUCT(holds_law_type, holder<law>) {}
FERRY_STRUCT(holds_constructed_type, holder<constructed>) {}
FERRY_STRUCT(longer_type, longer) {}
FERRY_STRUCT(law_type, law) {}

struct after_long_array {
    double values[5000];
    holder<float *> inner;
};

class private_pointer {
    [[maybe_unused]] float *data_;
};

template ferry_graph graph_of(const holder<vector<holder<int *>>> *);
template ferry_graph graph_of(const after_long_array *);
template ferry_graph graph_of(const holder<std::unique_ptr<float[]>> *);
template ferry_graph graph_of(const holder<std::shared_ptr<law>> *);
template ferry_graph graph_of(const holder<private_pointer> *);
template ferry_graph graph_of(const holder<std::map<int, int>> *);

#endif
