#include "../fft/availability.h"
#include "trial.h"

static const trial *const lists[] = {array_trials,  compute_trials, kernel_trials, deep_trials,
                                     export_trials, many_trials,    pin_trials};

static bool can_run(const trial *each) {
    return test_has_fft() || !strstr(each->name, "ferry_fft");
}

const trial *trial_at(int number) {
    for (int list = 0; list < COUNT(lists); list++)
        for (const trial *each = lists[list]; each->name; each++)
            if (can_run(each) && number-- == 0) return each;
    return NULL;
}

int trial_count(void) {
    int count = 0;
    while (trial_at(count)) count++;
    return count;
}

void trial_prepare(const trial *self, scene *stage) {
    const ferry_host rows = scene_host(stage, stage->old_rows);
    if (self->traits & USES_ARRAY && !stage->array)
        CHECK_OK(ferry_upload(&stage->array, &rows, NULL));
    if (self->prepare) self->prepare(stage);
}

void trial_run(const trial *self, scene *stage) {
    trial_prepare(self, stage);
    test_check_status(__FILE__, __LINE__, self->name, self->call(stage), FERRY_OK, NULL);
    self->verify(stage, FERRY_OK);
    drop(&stage->second);
}

/* Small enough to narrow, and to be exact in every type that a trial converts to. */
int scene_value(int version, int row, int index) {
    return version == BLANK ? -1 : (row * 131 + index * 7) % 1000 + 1000 * version;
}

static void *zeroed(int count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    CHECK(memory != NULL);
    return memory;
}

void scene_write(const scene *self, int **rows, int version) {
    for (int i = 0; i < self->rows; i++)
        for (int j = 0; j < self->lengths[i]; j++) rows[i][j] = scene_value(version, i, j);
}

static int **make_rows(const scene *self, int version) {
    int **rows = zeroed(self->rows, sizeof *rows);
    for (int i = 0; i < self->rows; i++) rows[i] = zeroed(self->lengths[i], sizeof **rows);
    /* These two have one length. Rows in the order of their addresses would be an easy case. */
    int *first = rows[0], *sixth = rows[5];
    if ((uintptr_t)first < (uintptr_t)sixth) rows[0] = sixth, rows[5] = first;
    scene_write(self, rows, version);
    return rows;
}

void scene_open(scene *self, int elements) {
    static const int sixtieths[] = {24, 0, 7, 24, 5};
    const int unit = elements > SMALL_SCENE ? 8 : 1;
    *self = (scene){.rows = elements / (12 * unit)};
    self->lengths = zeroed(self->rows, sizeof *self->lengths);
    for (int i = 0; i < self->rows; i++) self->count += self->lengths[i] = sixtieths[i % 5] * unit;
    self->old_rows = make_rows(self, OLD);
    self->new_rows = make_rows(self, NEW);
    self->landing = make_rows(self, BLANK);
    self->flat = zeroed(self->count, sizeof *self->flat);
    self->nodes = zeroed(self->rows, sizeof *self->nodes);
    for (int i = 0; i < self->rows; i++)
        self->nodes[i] = (scene_node){self->lengths[i], self->lengths[i] ? self->landing[i] : NULL,
                                      &self->nodes[(i + 1) % self->rows]};
}

ferry_status scene_clear(scene *self) {
    const ferry_status statuses[] = {ferry_unpin(self->pinned),   ferry_free(self->made),
                                     ferry_free(self->second),    ferry_free(self->array),
                                     ferry_deep_free(self->copy), ferry_deep_free(self->made_copy)};
    self->made = self->second = self->array = NULL;
    self->pinned = NULL;
    self->copy = self->made_copy = NULL;
    for (int i = 0; i < COUNT(self->tensors); i++) {
        if (self->tensors[i]) self->tensors[i]->deleter(self->tensors[i]);
        self->tensors[i] = NULL;
    }
    if (self->exported.array.release) self->exported.array.release(&self->exported.array);
    if (self->schema.release) self->schema.release(&self->schema);
    ferry_context_destroy(self->context);
    self->context = NULL;
    for (int i = 0; i < COUNT(statuses); i++)
        if (statuses[i]) return statuses[i];
    return FERRY_OK;
}

ferry_status scene_close(scene *self) {
    const ferry_status status = scene_clear(self);
    int **tables[] = {self->old_rows, self->new_rows, self->landing};
    for (int table = 0; table < COUNT(tables); table++) {
        for (int i = 0; i < self->rows; i++) free(tables[table][i]);
        free(tables[table]);
    }
    free(self->lengths);
    free(self->flat);
    free(self->nodes);
    return status;
}

scene *scenes_prepare_all(void) {
    scene *stages = zeroed(trial_count(), sizeof *stages);
    for (int i = 0; i < trial_count(); i++) {
        scene_open(&stages[i], SMALL_SCENE);
        trial_prepare(trial_at(i), &stages[i]);
    }
    return stages;
}

ferry_host scene_host(const scene *self, int **rows) {
    return ferry_jagged(rows, self->rows, self->lengths);
}

static void check_value(int actual, int expected, int row, int index) {
    if (actual != expected)
        test_fail(__FILE__, __LINE__, "rows[%d][%d] is %d, not %d", row, index, actual, expected);
}

void scene_check_landing(scene *self, int version, int factor) {
    for (int i = 0; i < self->rows; i++)
        for (int j = 0; j < self->lengths[i]; j++)
            check_value(self->landing[i][j], scene_value(version, i, j) * factor, i, j);
    scene_write(self, self->landing, BLANK);
}

void scene_check_flat(scene *self, int version) {
    for (int i = 0, at = 0; i < self->rows; i++)
        for (int j = 0; j < self->lengths[i]; j++)
            check_value(self->flat[at++], scene_value(version, i, j), i, j);
    memset(self->flat, 0, (size_t)self->count * sizeof *self->flat);
}

void scene_check_array(scene *self, const ferry_array *array, int version, int factor) {
    const ferry_host landing = scene_host(self, self->landing);
    CHECK_OK(ferry_download(&landing, array, &(ferry_options){.type = FERRY_INT32}));
    scene_check_landing(self, version, factor);
}

bool scene_has_made(const scene *self, ferry_status status) {
    CHECK((self->made != NULL) == (status == FERRY_OK));
    return self->made != NULL;
}

void drop(ferry_array **array) {
    CHECK_OK(ferry_free(*array));
    *array = NULL;
}

void verify_made_old(scene *self, ferry_status status) {
    if (scene_has_made(self, status)) scene_check_array(self, self->made, OLD, 1);
    drop(&self->made);
}

/* Work that was queued before a wait failed may have run. */
void verify_doubled(scene *self, ferry_status status) {
    if (!status) scene_check_array(self, self->array, OLD, 2);
    drop(&self->array);
}
