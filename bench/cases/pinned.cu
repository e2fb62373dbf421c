/* Pinned rows: their rate from one core, what pinning costs, and their place in a graph. */
#include "child.hpp"
#include "device.hpp"
#include "transfers.hpp"

#include <memory>

namespace {

class pinned_sample {
public:
    explicit pinned_sample(const sample &rows) : data(rows), array(data.host()) {
        item.host = data.host();
        item.array = array.get();
    }

    void pin() {
        ferry_pinned *made;
        check(ferry_pin(&made, &item, 1, nullptr));
        pinned.reset(made);
        require(!ferry_pin_info_of(made).obstacle, "the rows could not be registered");
    }

    /* A job's result, if what it has queued is first waited for. */
    outcome once_done(const outcome &result) const {
        return {[=] { wait_for(side_stream()), result.spoil(); },
                [=] { return wait_for(side_stream()), result.is_right(); }};
    }

    outcome on_device() const {
        return data.on_device(ferry_values(array));
    }

    const sample &data;
    ferry::array<int, 2> array;
    ferry_item item = {};
    std::unique_ptr<ferry_pinned, decltype(&ferry_unpin)> pinned{nullptr, ferry_unpin};
};

ferry_options in_side_stream() {
    ferry_options options = {};
    options.stream = side_stream();
    return options;
}

void time_rates(const sample &data, double bus_up, double bus_down, double over_unpinned_down) {
    pinned_sample own(data);
    measure({"unpinned", 0, over_unpinned_down}, data.bytes(),
            {[&] { own.array.refresh(own.item.host); }, own.on_device()},
            {[&] { own.array.download(own.item.host); }, data.on_host()});
    own.pin();
    measure(FERRY, data.bytes(),
            {[&] { check(ferry_push(own.pinned.get(), nullptr)); }, own.on_device()},
            {[&] { check(ferry_pull(own.pinned.get(), nullptr)); }, data.on_host()});
    time_bus(data.bytes(), bus_up, bus_down);
}

void time_pinning(const sample &data) {
    pinned_sample own(data);
    const outcome on_device = own.on_device();
    const auto can_push = [&] {
        return own.pinned && !ferry_push(own.pinned.get(), nullptr) && on_device.is_right();
    };
    measure(FERRY, data.bytes(),
            {[&] { own.pin(); },
             {[&] { own.pinned.reset(), on_device.spoil(); }, can_push},
             [&] { own.pinned.reset(); }},
            {});
    own.pinned.reset();
    time_calls(data, {"upload", 1 / 1.5},
               [&] { return ferry::array<int, 2>(own.item.host).release(); }, {});
}

const role long_rates("pinned long rows", [] { time_rates(long_rows(), 0.88, 0.85, 0); });
const role short_rates("pinned short rows", [] { time_rates(short_rows(), 0.62, 0, 2.5); });
const role shuffled_rates("pinned shuffled rows",
                          [] { time_rates(shuffled(short_rows()), 0.62, 0, 2.5); });
const role long_pinning("pinning long rows", [] { time_pinning(long_rows()); });
const role short_pinning("pinning short rows", [] { time_pinning(short_rows()); });

__global__ void mark(int *word) {
    *word = 1;
}

/* The host's time alone. Rates are compared, so the rival claims the same bytes. */
void time_queueing(const sample &data) {
    pinned_sample own(data);
    own.pin();
    const ferry_options queued = in_side_stream();
    const action drain = [] { wait_for(side_stream()); };
    measure(FERRY, data.bytes(),
            {[&] { check(ferry_push(own.pinned.get(), &queued)); }, own.once_done(own.on_device()),
             drain},
            {[&] { check(ferry_pull(own.pinned.get(), &queued)); }, own.once_done(data.on_host()),
             drain});
    int *word = reinterpret_cast<int *>(scratch(memory::device, sizeof(int)));
    const job launch = {
        [&] { mark<<<1, 1, 0, side_stream()>>>(word); },
        own.once_done({[&] { set_on_device(word, 0, sizeof(int)); },
                       [&] { return *static_cast<const int *>(fetch(word, sizeof(int))) == 1; }}),
        drain};
    measure({"launch", 1 / 3.0}, data.bytes(), launch, launch);
}

/* The rival is one copy of as many pinned bytes, one way. */
void time_graph(const sample &data, double copies) {
    pinned_sample own(data);
    own.pin();
    const ferry_options queued = in_side_stream();
    cudaGraph_t graph;
    cudaGraphExec_t step;
    check_cuda(cudaStreamBeginCapture(queued.stream, cudaStreamCaptureModeGlobal));
    check(ferry_push(own.pinned.get(), &queued));
    check(ferry_pull(own.pinned.get(), &queued));
    check_cuda(cudaStreamEndCapture(queued.stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&step, graph, 0));
    const outcome on_device = own.on_device(), on_host = data.on_host();
    const auto replay = [&] {
        check_cuda(cudaGraphLaunch(step, queued.stream));
        wait_for(queued.stream);
    };
    measure(FERRY, data.bytes(),
            {replay, {on_device.spoil, [&] { return on_device.is_right() && on_host.is_right(); }}},
            {});
    check_cuda(cudaGraphExecDestroy(step));
    check_cuda(cudaGraphDestroy(graph));
    time_bus(data.bytes(), 1 / copies);
}

const table pinned([] {
    if (!on_gpu()) return;
    run_case("pinned: rows of 58 to 1211", [] { run_child(long_rates, {1}); });
    run_case("pinned: rows of 1 to 19", [] { run_child(short_rates, {1}); });
    if (is_full())
        run_case("pinned: shuffled rows of 1 to 19", [] { run_child(shuffled_rates, {1}); });
    run_case("pinning: rows of 58 to 1211", [] { run_child(long_pinning, {1}); });
    if (is_full()) run_case("pinning: rows of 1 to 19", [] { run_child(short_pinning, {1}); });
    run_case("queueing: 27 KB", [] { time_queueing(rows_of(27 * KB)); });
    run_case("queueing: 16 MB", [] { time_queueing(rows_of(16 * MB)); });
    run_case("graph: 27 KB", [] { time_graph(rows_of(27 * KB), 3); });
    run_case("graph: 1 MB", [] { time_graph(rows_of(MB), 2.2); });
});

} // namespace
