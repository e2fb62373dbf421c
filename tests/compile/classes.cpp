/* Classes where Ferry needs a pointer or a plain element. -DWRONG=<line or call> uses one. */
#include <ferry/deep.h>

/* It even converts to a pointer, as std::atomic does. */
template <class T> struct smart {
    T &operator*() const;
    T *operator->() const;
    operator T *() const;
    T *pointer;
};

struct leaf {
    int n, items[4];
};

struct law {
    virtual double stress() const;
};

struct holder {
    int n;
    smart<leaf> one;
    smart<int> lengths;
    smart<char> text;
    smart<float> first, last, *rows;
    smart<float *> smart_table;
    float **table;
    law *laws;
};

extern holder some;
extern ferry_graph graph;

FERRY_STRUCT(leaf_type, leaf) {}

FERRY_STRUCT(holder_type, holder) {
#ifdef WRONG
    WRONG;
#endif
}
