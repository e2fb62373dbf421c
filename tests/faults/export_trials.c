/* The calls of <ferry/interop.h> and <ferry/pack.h>. */
#include "trial.h"

#include <ferry/pack.h>

static ferry_status to_dlpack(scene *self) {
    return ferry_to_dlpack(&self->tensors[0], self->array, &self->options);
}

static void verify_values(scene *self, ferry_status status) {
    CHECK((self->tensors[0] != NULL) == (status == FERRY_OK));
    if (status) return;
    drop(&self->array);
    CHECK_OK(ferry_memcpy(self->flat, self->tensors[0]->dl_tensor.data,
                          (size_t)self->count * sizeof(int), NULL));
    scene_check_flat(self, OLD);
    CHECK_OK(scene_clear(self));
}

static ferry_status offsets_to_dlpack(scene *self) {
    const ferry_options options = {.stream = self->options.stream, .offsets32 = 1};
    return ferry_offsets_to_dlpack(&self->tensors[1], self->array, 1, &options);
}

static void verify_offsets(scene *self, ferry_status status) {
    CHECK((self->tensors[1] != NULL) == (status == FERRY_OK));
    if (status) return;
    CHECK_OK(ferry_memcpy(self->flat, self->tensors[1]->dl_tensor.data,
                          (size_t)(self->rows + 1) * sizeof(int), NULL));
    for (int i = 0; i < self->rows; i++)
        CHECK_EQUAL(self->flat[i + 1] - self->flat[i], self->lengths[i]);
    CHECK_OK(scene_clear(self));
}

static void prepare_tensors(scene *self) {
    if (!self->tensors[0]) CHECK_OK(ferry_to_dlpack(&self->tensors[0], self->array, NULL));
    if (!self->tensors[1])
        CHECK_OK(ferry_offsets_to_dlpack(&self->tensors[1], self->array, 1, NULL));
}

static ferry_status from_dlpack(scene *self) {
    const ferry_status status =
        ferry_from_dlpack(&self->made, self->tensors[0], self->tensors[1], &self->options);
    if (!status) self->tensors[0] = self->tensors[1] = NULL;
    return status;
}

static void prepare_padded(scene *self) {
    if (!self->second)
        CHECK_OK(ferry_convert(&self->second, self->array, &(ferry_options){.width = 200}));
}

static ferry_status to_arrow_device(scene *self) {
    const ferry_options options = {.stream = self->options.stream, .offsets32 = 1};
    return ferry_to_arrow_device(&self->schema, &self->exported, self->second, &options);
}

static ferry_status to_arrow(scene *self) {
    return ferry_to_arrow(&self->schema, &self->exported.array, self->array, &self->options);
}

static void verify_arrow(scene *self, ferry_status status) {
    const struct ArrowArray *lists = &self->exported.array;
    CHECK((lists->release != NULL) == !status && (self->schema.release != NULL) == !status);
    if (status) return;
    CHECK_EQUAL(lists->length, self->rows);
    CHECK_OK(ferry_memcpy(self->flat, lists->children[0]->buffers[1],
                          (size_t)self->count * sizeof(int), NULL));
    scene_check_flat(self, OLD);
    CHECK_OK(scene_clear(self));
}

static void prepare_arrow(scene *self) {
    if (!self->schema.release)
        CHECK_OK(ferry_to_arrow(&self->schema, &self->exported.array, self->array, NULL));
}

/* The export may share the array's memory, which other trials change. */
static void verify_imported(scene *self, ferry_status status) {
    verify_made_old(self, status);
    if (!status) CHECK_OK(scene_clear(self));
}

static ferry_status upload_arrow(scene *self) {
    return ferry_upload_arrow(&self->made, &self->schema, &self->exported.array, &self->options);
}

/* Lends the scene's export to a table, as the field "rows" of a record batch beside a field that
 * Ferry cannot read, and counts the structs that are out. */
typedef struct lender {
    scene *scene;
    struct ArrowSchema decimals, *fields[2];
    struct ArrowArray *columns[2];
    const void *no_validity;
    int next_row, lent;
} lender;

static void return_schema(struct ArrowSchema *schema) {
    ((lender *)schema->private_data)->lent--;
}

static void return_chunk(struct ArrowArray *chunk) {
    ((lender *)chunk->private_data)->lent--;
}

static void return_stream(struct ArrowArrayStream *stream) {
    ((lender *)stream->private_data)->lent--;
}

static struct ArrowSchema lend_schema(lender *self) {
    self->decimals = (struct ArrowSchema){"d:9,2", "price", .release = return_schema};
    self->fields[0] = &self->decimals;
    self->fields[1] = &self->scene->schema;
    self->fields[1]->name = "rows";
    self->lent++;
    return (struct ArrowSchema){"+s", .n_children = 2, .children = self->fields,
                                .release = return_schema, .private_data = self};
}

static struct ArrowArray lend_rows(lender *self, int count) {
    self->columns[1] = &self->scene->exported.array;
    self->next_row += count;
    self->lent++;
    return (struct ArrowArray){.length = count,
                               .offset = self->next_row - count,
                               .n_buffers = 1,
                               .n_children = 2,
                               .buffers = &self->no_validity,
                               .children = self->columns,
                               .release = return_chunk,
                               .private_data = self};
}

static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = lend_schema(stream->private_data);
    return 0;
}

/* Each chunk has half of the rows that are left. */
static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *chunk) {
    lender *self = stream->private_data;
    const int left = self->scene->rows - self->next_row;
    *chunk = left ? lend_rows(self, (left + 1) / 2) : (struct ArrowArray){0};
    return 0;
}

static ferry_status upload_and_close(lender *from, ferry_table *table, ferry_status status) {
    CHECK((table != NULL) == (status == FERRY_OK));
    ferry_item item = FERRY_DEFAULTS;
    if (!status) {
        CHECK_EQUAL(ferry_table_info_of(table).rows, from->scene->rows);
        CHECK(ferry_table_column(table, 0).problem != NULL);
        CHECK_OK(ferry_table_select(&item, table, "rows", NULL, NULL));
        status = ferry_upload_all(&item, 1, &from->scene->options);
    }
    from->scene->made = item.array;
    ferry_table_close(table);
    CHECK_EQUAL(from->lent, 0);
    return status;
}

static ferry_status open_table(scene *self) {
    lender from = {.scene = self};
    struct ArrowSchema schema = lend_schema(&from);
    struct ArrowArray batch = lend_rows(&from, self->rows);
    ferry_table *table;
    const ferry_status status = ferry_table_open(&table, &schema, &batch);
    return upload_and_close(&from, table, status);
}

static ferry_status open_stream(scene *self) {
    lender from = {.scene = self, .lent = 1};
    struct ArrowArrayStream stream = {stream_schema, stream_next, NULL, return_stream, &from};
    ferry_table *table;
    const ferry_status status = ferry_table_open_stream(&table, &stream);
    return upload_and_close(&from, table, status);
}

/* Makes an array from what a packer holds, as the receiver of a message would, and closes it. */
static ferry_status pass_on(scene *self, ferry_packer *source) {
    const int64_t bytes = ferry_packer_offset(source, ferry_packer_rows(source));
    CHECK_EQUAL(bytes, (size_t)self->count * ferry_packer_element(source).size);
    char shape[1024];
    CHECK(ferry_pack_shape(NULL, source, 0, self->rows) <= COUNT(shape));
    const int64_t shape_bytes = ferry_pack_shape(shape, source, 0, self->rows);
    ferry_packer *sink = NULL;
    ferry_status status = ferry_packer_match(source, shape, shape_bytes);
    if (!status) status = ferry_pack(self->flat, source, 0, bytes);
    if (!status)
        status = ferry_packer_of_shapes(&sink, &self->made, shape, shape_bytes, &self->options);
    if (!status) status = ferry_unpack(sink, self->flat, 0, bytes);
    ferry_packer_close(sink);
    ferry_packer_close(source);
    return status;
}

static ferry_status pack_host(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    ferry_packer *source;
    const ferry_status status = ferry_packer_of_host(&source, &rows, 0, &self->options);
    return status ? status : pass_on(self, source);
}

static ferry_status pack_array(scene *self) {
    ferry_packer *source;
    const ferry_status status = ferry_packer_of_array(&source, self->array, NULL, &self->options);
    return status ? status : pass_on(self, source);
}

static void verify_passed_on(scene *self, ferry_status status) {
    if (status) drop(&self->made);
    verify_made_old(self, status);
}

const trial export_trials[] = {
    {"ferry_pack, host rows", 0, NULL, pack_host, verify_passed_on},
    {"ferry_pack, an array", USES_ARRAY, NULL, pack_array, verify_passed_on},
    {"ferry_to_dlpack", USES_ARRAY | NEVER_BLOCKS | ONLY_SHARES, NULL, to_dlpack, verify_values},
    {"ferry_offsets_to_dlpack", USES_ARRAY | FREES_QUIETLY, NULL, offsets_to_dlpack,
     verify_offsets},
    {"ferry_from_dlpack", USES_ARRAY | USES_ADDRESS | IS_SLOW, prepare_tensors, from_dlpack,
     verify_made_old},
    {"ferry_to_arrow_device", USES_ARRAY | FREES_QUIETLY, prepare_padded, to_arrow_device,
     verify_arrow},
    {"ferry_to_arrow", USES_ARRAY, NULL, to_arrow, verify_arrow},
    {"ferry_upload_arrow", USES_ARRAY | USES_ADDRESS | NEVER_BLOCKS, prepare_arrow, upload_arrow,
     verify_imported},
    {"ferry_table_open", USES_ARRAY | USES_ADDRESS | NEVER_BLOCKS, prepare_arrow, open_table,
     verify_imported},
    {"ferry_table_open_stream", USES_ARRAY | USES_ADDRESS | NEVER_BLOCKS | MOVES_BYTES,
     prepare_arrow, open_stream, verify_imported},
    {0}};
