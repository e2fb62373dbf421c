/* Transfers on a host that does not give Ferry all its cores. */
#include "child.hpp"
#include "transfers.hpp"

namespace {

const role ferry_alone("ferry alone", [] { time_ferry(long_rows()); });

const role ferry_and_expert("ferry and expert", [] {
    const sample &data = long_rows();
    time_ferry(data);
    time_expert(data, NO_SLOWER);
});

const table cores([] {
    run_case("cores: one core", [] { run_child(ferry_and_expert, {1}); });
    if (is_full()) run_case("cores: four cores", [] { run_child(ferry_and_expert, {4}); });
    /* This program links an OpenMP runtime, which binds the main thread before main starts. */
    run_case("cores: bound by OpenMP", [] {
        run_child(ferry_alone, {0, {"OMP_PROC_BIND=true", "OMP_PLACES=cores"}});
        time_ferry(long_rows(), {"unbound", 0.9});
    });
});

} // namespace
