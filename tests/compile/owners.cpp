/* Which C++ structs a description may be written for. As it stands, this must compile without a
 * warning. With -DWRONG it holds 13 wrong descriptions, which must give one error each. */
#include <ferry/deep.h>

#include <array>
#include <atomic>
#include <functional>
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

/* ---- Owners that have their lines ---- */

class buffer {
public:
    explicit buffer(int);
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
    string name;
};

FERRY_STRUCT(named_type, named) {
    FERRY_HOST_ONLY(name);
}

struct model {
    ~model();
    char title[100];
    string first, second[2];
    named parts[2], inner;
    buffer whole, by_path;
    std::function<void()> report;
    std::optional<string> note;
    std::shared_ptr<int> shared;
    std::mutex lock;
};

#define MODEL_LINES                                                                                \
    FERRY_HOST_ONLY(first);                                                                        \
    FERRY_STRUCTS(parts, named_type, FERRY_EXTENT(parts));                                         \
    FERRY_EMBEDDED(whole, buffer_type);                                                            \
    FERRY_VALUES(by_path.data, FERRY_COUNT(by_path.n));                                            \
    FERRY_HOST_ONLY(report);                                                                       \
    FERRY_HOST_ONLY(note);                                                                         \
    FERRY_HOST_ONLY(lock)

FERRY_STRUCT(model_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(second);
    FERRY_HOST_ONLY(inner.name);
    FERRY_HOST_ONLY(shared);
}

#ifdef WRONG

struct law {
    virtual double stress() const;
};

struct constructed {
    constructed();
    vector<float> hits;
};

struct derived : named {
    int more;
};

template <class Member> struct holder {
    int n;
    Member member;
};

FERRY_STRUCT(no_array_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(inner.name);
    FERRY_HOST_ONLY(shared);
}

FERRY_STRUCT(no_inner_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(second);
    FERRY_HOST_ONLY(shared);
}

FERRY_STRUCT(no_shared_type, model) {
    MODEL_LINES;
    FERRY_HOST_ONLY(second);
    FERRY_HOST_ONLY(inner.name);
}

FERRY_STRUCT(constant_type, holder<string>) {
    FERRY_CONSTANT(member);
}

FERRY_STRUCT(vector_type, holder<vector<float>>) {}
FERRY_STRUCT(unique_type, holder<std::unique_ptr<int>>) {}
FERRY_STRUCT(optional_type, holder<std::optional<string>>) {}
FERRY_STRUCT(function_type, holder<std::function<void()>>) {}
FERRY_STRUCT(holds_law_type, holder<law>) {}
FERRY_STRUCT(holds_constructed_type, holder<constructed>) {}
FERRY_STRUCT(constructed_type, constructed) {}
FERRY_STRUCT(derived_type, derived) {}
FERRY_STRUCT(law_type, law) {}

#endif
