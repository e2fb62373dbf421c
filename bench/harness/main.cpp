#include "child.hpp"
#include "device.hpp"

#include <cstdlib>

/* It leaves without destructors, which would free millions of rows. */
int main(int argc, char **argv) {
    use_any_backend();
    if (argc > 1) std::_Exit(play_role(argv[1]));
    run_tables();
    std::_Exit(0);
}
