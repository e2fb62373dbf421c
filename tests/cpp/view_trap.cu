/* A kernel that leaves its row's bounds says so and traps, which ends this process's use of CUDA.
 */
#define FERRY_CHECK_BOUNDS
#include "throws.hpp"

#include <unistd.h>

__global__ void overrun(ferry::view<int, 2> rows) {
    rows[1][rows[1].size()] = 0;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    ferry::array a(std::vector<std::vector<int>>{{1}, {2, 3}});
    FILE *output = tmpfile();
    CHECK(output && dup2(fileno(output), STDOUT_FILENO) >= 0);
    overrun<<<1, 1>>>(a.view());
    CHECK_THROWS(FERRY_ERROR_DEVICE, "", a.to_vector());
    fflush(stdout);
    char line[200] = "";
    rewind(output);
    CHECK(fgets(line, sizeof line, output));
    CHECK(strcmp(line, "ferry: view[1][2] is out of bounds: its row has length 2\n") == 0);
}
