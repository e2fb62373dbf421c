/* What a simulation does with a deep copy each step: moving parts of it, and relinking it. And how
 * the time of each such call grows. */
#include "device.hpp"

#include <ferry/kernel.h>

constexpr int SAMPLES = 24;

struct cell {
    double heat;
    int n;
    int *u, *u_new;
    cell *next;
};

FERRY_STRUCT(cell_type, cell) {
    FERRY_VALUES(u, FERRY_COUNT(n));
    FERRY_VALUES(u_new, FERRY_COUNT(n));
    FERRY_LINK(next, cell_type);
}

namespace roomy {
FERRY_STRUCT(cell_type, cell) {
    FERRY_VALUES(u, FERRY_COUNT(n));
    FERRY_VALUES(u_new, FERRY_COUNT(n));
    FERRY_LINK(next, cell_type);
    FERRY_ROOM(u, ferry_fixed(SAMPLES));
    FERRY_ROOM(u_new, ferry_fixed(SAMPLES));
}
} // namespace roomy

enum change { HEAT, SWAP, SWAP_FEW, SHORTEN, EXTEND };

FERRY_KERNEL(change_cells, (i), (cell *)cells, (change)how, (int)step, (ferry_spare)spare) {
    cell &own = cells[i];
    own.heat = static_cast<double>(i + step);
    int *old = own.u;
    const bool has_turn = (i + step) % 100 == 0;
    if (how == SWAP || (how == SWAP_FEW && has_turn)) own.u = own.u_new, own.u_new = old;
    if (how == SHORTEN && has_turn && own.n > 1) own.n--;
    if (how == EXTEND) own.next = ferry_new(spare, cell, 1);
    own.u[0] = step;
}

FERRY_KERNEL(gather_heat, (i), (const cell *)cells, (double *)packed) {
    packed[i] = cells[i].heat;
}

namespace {

/* An array of cells, each with two rows from malloc and a link to the next, and its copy. */
class simulation {
public:
    explicit simulation(int64_t cells, bool relinks = false, size_t spare_bytes = 0,
                        ferry_struct *type = cell_type)
        : count(cells), host(cells), graph(host) {
        for (int64_t i = 0; i < count; i++)
            host[i] = {1, SAMPLES, row(), row(), &host[(i + 1) % count]};
        if (relinks)
            for (cell &own : host) own.next = nullptr;
        graph.type = type;
        graph.relink = relinks;
        graph.spare_bytes = spare_bytes;
        copy = ferry::deep(graph);
    }
    simulation(const simulation &) = delete;
    ~simulation() {
        for (const cell &own : host) release(memory::heap, own.u), release(memory::heap, own.u_new);
    }

    void change_device(change how) {
        const ferry_spare spare = how == EXTEND ? copy.spare() : ferry_spare{};
        check(ferry_for_count(count, change_cells(copy.root(), how, ++step, spare), nullptr));
    }

    bool is_current(const cell &own, int64_t i, bool with_rows) const {
        return own.heat == static_cast<double>(i + step) && (!with_rows || own.u[0] == step);
    }

    /* A job that brings down every `stride`-th cell. */
    job download(
        action run, int64_t stride, bool with_rows, action before = [] {}) {
        const auto is_right = [=] {
            return parallel_all(count / stride, [=](int64_t i) {
                return is_current(host[i * stride], i * stride, with_rows);
            });
        };
        return {std::move(run), {[this] { change_device(HEAT); }, is_right}, std::move(before)};
    }

    job download(const ferry::graph<cell> &parts, int64_t stride, bool with_rows,
                 change before = HEAT) {
        return download([=] { copy.download(parts); }, stride, with_rows,
                        before == HEAT ? action([] {}) : [=] { change_device(before); });
    }

    std::vector<cell *> every(int64_t stride) {
        std::vector<cell *> listed;
        for (int64_t i = 0; i < count / stride; i++) listed.push_back(&host[i * stride]);
        return listed;
    }

    int64_t bytes() const {
        return count * int64_t{sizeof(cell) + sizeof(int) * SAMPLES * 2};
    }

    const int64_t count;
    std::vector<cell> host;
    ferry::graph<cell> graph;
    ferry::deep<cell> copy;
    int step = 0;

private:
    static int *row() {
        auto *made = static_cast<int *>(allocate(memory::heap, SAMPLES * sizeof(int)));
        for (int j = 0; j < SAMPLES; j++)
            made[j] = static_cast<int>(hash(reinterpret_cast<uintptr_t>(made + j)));
        return made;
    }
};

int64_t million() {
    return scaled(1000000);
}

/* ---- Parts ---- */

void time_one_double() {
    simulation all(million());
    const int64_t bytes = all.count * int64_t{sizeof(double)};
    all.change_device(HEAT);
    measure(FERRY, bytes, all.download(all.graph.only(&cell::heat), 1, false));

    char *device = scratch(memory::device, bytes);
    const auto *packed = reinterpret_cast<double *>(staging_for(device, memory::pinned, bytes));
    const auto by_hand = [&](int64_t parts) {
        check(ferry_for_count(
            all.count, gather_heat(all.copy.root(), reinterpret_cast<double *>(device)), nullptr));
        copy_and_wait(const_cast<double *>(packed), device, bytes);
        parallel_for(parts, [&](int64_t part) {
            for (int64_t i = all.count * part / parts, end = all.count * (part + 1) / parts;
                 i < end; i++)
                all.host[i].heat = packed[i];
        });
    };
    measure({"by hand", 1}, bytes, all.download([&] { by_hand(1); }, 1, false));
    measure({"with threads", 1, 1, true}, bytes, all.download([&] { by_hand(1024); }, 1, false));
}

void time_scattered_cells() {
    constexpr int64_t STRIDE = 1000;
    simulation all(million());
    const std::vector<cell *> listed = all.every(STRIDE);
    const auto bytes = static_cast<int64_t>(listed.size() * sizeof(cell));
    measure(FERRY, bytes, all.download(all.graph.only_objects(listed), STRIDE, false));
    const auto each = [&] {
        for (const cell *own : listed) all.copy.download(all.graph.only_range(own, 1));
    };
    measure({"a call each", 50}, bytes, all.download(each, STRIDE, false));
}

/* ---- Relinking ---- */

void time_relinking(change how, ferry_struct *type = cell_type) {
    simulation all(million(), true, 0, type);
    measure(FERRY, all.bytes(), all.download(all.graph, 1, true, how));
    all.graph.relink = 0;
    measure({"plain", 1 / 1.5}, all.bytes(), all.download(all.graph, 1, true));
}

/* ---- Growth: the rival is the same call on a tenth of the cells ---- */

using timing = void(const method &who, int64_t count);

void time_growth(timing *time) {
    time(FERRY, million());
    time({"a tenth", 10.0 / 12}, million() / 10);
}

void time_relinking_download(const method &who, int64_t count) {
    simulation all(count, true);
    measure(who, all.bytes(), all.download(all.graph, 1, true, SHORTEN));
}

void time_relinking_refresh(const method &who, int64_t count) {
    simulation all(count, true);
    const auto shorten = [&] {
        for (int64_t i = ++all.step % 100; i < count; i += 100)
            all.host[i].n = SAMPLES - all.step / 100 % 2 - 1;
    };
    const auto is_right = [&] {
        const auto *twins =
            static_cast<const cell *>(fetch(all.copy.root(), count * int64_t{sizeof(cell)}));
        return parallel_all(count, [&](int64_t i) { return twins[i].n == all.host[i].n; });
    };
    measure(who, all.bytes(), {[&] { all.copy.refresh(all.graph); }, {shorten, is_right}, shorten});
}

void time_download_new(const method &who, int64_t count) {
    simulation all(count, true, count * sizeof(cell));
    all.change_device(EXTEND);
    ferry::deep<cell> on_host;
    const auto is_right = [&] {
        return parallel_all(count, [&, cells = on_host.root()](int64_t i) {
            return all.is_current(cells[i], i, true) && !cells[i].next->next;
        });
    };
    measure(who, all.bytes(),
            {[&] { on_host = all.copy.download_new(); },
             {[&] { all.change_device(HEAT); }, is_right},
             [&] { on_host = {}; }});
}

void time_subtree(const method &who, int64_t count) {
    simulation all(count, true);
    measure(who, all.bytes(),
            all.download(all.graph.only_subtree(all.host.data(), count), 1, true));
}

void time_objects(const method &who, int64_t count) {
    simulation all(count);
    const std::vector<cell *> listed = all.every(10);
    measure(who, all.bytes(), all.download(all.graph.only_objects(listed), 10, false));
}

void time_pin(const method &who, int64_t count) {
    simulation all(count);
    const std::vector<cell *> listed = all.every(10);
    const ferry_graph parts = all.graph.only_objects(listed);
    const auto pin_and_pull = [&] {
        ferry_pinned *pinned;
        check(ferry_deep_pin(&pinned, all.copy.get(), &parts, nullptr));
        const ferry_status status = ferry_pull(pinned, nullptr);
        check(ferry_unpin(pinned));
        check(status);
    };
    measure(who, all.bytes(), all.download(pin_and_pull, 10, false));
}

void time_objects_upload(const method &who, int64_t count) {
    struct named {
        std::string name;
        std::vector<int> row;
    };
    std::vector<named> objects(count, {std::string(20, 'a'), std::vector<int>(SAMPLES, 1)});
    ferry::deep<named> copy;
    const auto is_right = [&] {
        return *static_cast<const int *>(fetch(copy.address(objects.back().row.data()),
                                               sizeof(int))) == objects.back().row[0];
    };
    measure(who, count,
            {[&] { copy = ferry::deep(objects); },
             {[&] { objects.back().row[0]++; }, is_right},
             [&] { copy = {}; }});
}

const table steps([] {
    run_case("deep parts: one double of each cell", time_one_double);
    run_case("deep parts: 1,000 scattered cells", time_scattered_cells);
    run_case("deep relinking: one cell in 100 swaps its rows", [] { time_relinking(SWAP_FEW); });
    run_case("deep relinking: every cell swaps its rows", [] { time_relinking(SWAP); });
    run_case("deep relinking: one cell in 100 drops a value", [] { time_relinking(SHORTEN); });
    run_case("deep relinking: the same within a room",
             [] { time_relinking(SHORTEN, roomy::cell_type); });
    run_case("deep growth: an upload of objects", [] { time_growth(time_objects_upload); });
    run_case("deep growth: a relinking download", [] { time_growth(time_relinking_download); });
    run_case("deep growth: a relinking refresh", [] { time_growth(time_relinking_refresh); });
    run_case("deep growth: a download of new nodes", [] { time_growth(time_download_new); });
    run_case("deep growth: a subtree", [] { time_growth(time_subtree); });
    run_case("deep growth: a list of objects", [] { time_growth(time_objects); });
    run_case("deep growth: a pin", [] { time_growth(time_pin); });
});

} // namespace
