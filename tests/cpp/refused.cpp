/* Each value of CASE is a mistake that must not compile. With none, the file compiles. */
#include <ferry/ferry.hpp>

#include <list>

using std::vector;

void attempt(ferry::array<int, 2> &a, vector<vector<int>> &rows) {
    a.download(rows);
#if CASE == 1
    ferry::array bits(vector<bool>(3));
#elif CASE == 2
    ferry::array bits(vector<vector<bool>>(3));
#elif CASE == 3
    ferry::array pointers(vector<int *>(3));
#elif CASE == 4
    a.refresh(rows[0]);
#elif CASE == 5
    a.download(static_cast<const vector<vector<int>> &>(rows));
#elif CASE == 6
    a.refresh(vector<vector<vector<int>>>(3));
#elif CASE == 7
    a.refresh(vector<std::list<int>>(3));
#elif CASE == 8
    float *__restrict pointers[3] = {};
    ferry::describe(pointers);
#elif CASE == 9
    struct track {
        vector<float> hits;
    };
    ferry::array tracks(vector<track>(3));
#endif
}
