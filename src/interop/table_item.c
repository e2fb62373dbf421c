/* A selection as a ferry_item, and the source that serves it. */
#include "array/items.h"
#include "backend/rules/convert.h"
#include "base/error.h"
#include "compute/check.h"
#include "describe/element.h"
#include "interop/table.h"

#include <inttypes.h>

/* Any call that takes the host without its source reports this. */
static const char needs_source[] =
    "this host is part of an item of Arrow data, which only ferry_upload_all and "
    "ferry_refresh_all can take";

/* An item has no storage but its host. So the selection lies in axis 0, in the fields that a fixed
 * length leaves unused, and goes on from there into the plan. */
static void store_selection(ferry_axis *top, const selection *rows) {
    top->skip = rows->first;
    top->length.count = rows->count;
    top->length.user = (void *)rows->column;
    top->length.data = rows->indexes;
    top->length.keep_end = rows->fills_nulls;
    top->length.offset_bytes = rows->fill;
}

static selection load_selection(const ferry_length_rule *rule, int64_t skip,
                                const outline *lengths) {
    return (selection){.column = rule->user,
                       .indexes = rule->data,
                       .first = skip,
                       .count = rule->count,
                       .fills_nulls = rule->keep_end,
                       .fill = rule->offset_bytes,
                       .lengths = lengths};
}

static selection selection_of_plan(const plan *data) {
    return load_selection(&data->form.axes[0].rule, data->form.axes[0].skip, data->outline);
}

/* The column with no rows. Strings are behind pointers, so that their array gets a char **. */
static ferry_host empty_host(const table_column *column) {
    ferry_host host = {.element = ferry_element_of(column->type), .rank = column->rank};
    for (int axis = 1; axis < host.rank; axis++)
        host.axes[axis].length.count = column_step_above(column, axis)->size;
    if (column->is_text) host.axes[host.rank - 2].indirect = 1;
    return host;
}

static ferry_status check_range(const selection *rows) {
    const int64_t limit = rows->indexes ? SIZE_LIMIT : table_rows(rows->column->table);
    if (rows->first >= 0 && rows->count >= 0 && rows->first <= limit - rows->count) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the selection has %" PRId64 " rows from %" PRId64
                " on, and the table has %" PRId64,
                rows->count, rows->first, table_rows(rows->column->table));
}

/* Builders such as ferry_field and ferry_split would otherwise be ignored in silence. */
static bool has_same_form(const ferry_host *host, const ferry_host *model) {
    if (host->rank != model->rank || !element_equals(host->element, model->element)) return false;
    for (int axis = 0; axis < host->rank; axis++) {
        const ferry_axis *own = &host->axes[axis];
        if (own->lower || own->step_bytes) return false;
        if (axis && own->length.count != model->axes[axis].length.count) return false;
    }
    return true;
}

static ferry_status measure_item(plan *data, outline *lengths, const ferry_host *host,
                                 const plan_tools *tools) {
    if (host->problem != needs_source)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s",
                    host->problem ? host->problem
                                  : "it has the source of Arrow data, but another host");
    const ferry_axis *top = &host->axes[0];
    const selection rows = load_selection(&top->length, top->skip, lengths);
    ferry_host empty = empty_host(rows.column);
    if (rows.column->is_text && host->element.type == FERRY_UINT8)
        empty.element = ferry_element_of(FERRY_UINT8);
    if (!has_same_form(host, &empty))
        return FAIL(FERRY_ERROR_ARGUMENT, "the host of Arrow data was changed, but only its axis 0 "
                                          "can be cropped");
    TRY(check_range(&rows));
    TRY(plan_measure(data, lengths, &empty, tools));
    TRY(selection_measure(&rows, lengths, tools->jagged_axes, tools->workers));
    data->form.axes[0].rule = top->length;
    data->form.axes[0].skip = top->skip;
    data->bytes = size_product(lengths->levels[host->rank - 1].total, (int64_t)empty.element.size);
    return data->bytes > SIZE_LIMIT
               ? FAIL(FERRY_ERROR_ARGUMENT, "the data's size overflows the limit of 2^48 bytes")
               : FERRY_OK;
}

static ferry_status move_elements(void *data, const host_range *range) {
    const selection rows = selection_of_plan(data);
    return selection_read(&rows, range);
}

static ferry_status open_elements(segment *elements, const plan *data) {
    const selection rows = selection_of_plan(data);
    const table_column *column = rows.column;
    const bool has_short_runs = rows.indexes && data->bytes / SHORT_RUN_BYTES < rows.count;
    *elements = (segment){.bytes = data->bytes,
                          .element_bytes = (int64_t)data->form.element.size,
                          .move = move_elements,
                          .host = (void *)data,
                          .is_costly = has_short_runs || !column_has_plain_runs(column)};
    return selection_find_block(&elements->block, &rows);
}

static const struct ferry_source number_source = {measure_item, open_elements, false},
                                 text_source = {measure_item, open_elements, true};

static ferry_status set_fill(selection *rows, long double fill) {
    const table_column *column = rows->column;
    for (int i = 0; i < column->step_count; i++) rows->fills_nulls |= column->steps[i].has_nulls;
    if (!rows->fills_nulls) return FERRY_OK;
    /* Strings and binaries whose lengths vary have no use for the value. */
    const int last_axis = column->rank - 1;
    const step_kind above = last_axis ? column_step_above(column, last_axis)->kind : STEP_LIST;
    if (above != STEP_LIST && above != STEP_FIXED) return FERRY_OK;
    if (!type_is_whole(column->type)) {
        store_real(&rows->fill, column->type, (double)fill);
        return FERRY_OK;
    }
    number checked;
    const ferry_status status = check_number(&checked, fill, "fill", column->type);
    if (status) return column_blame(column, "", status);
    store_unsigned(&rows->fill, (int)ferry_element_of(column->type).size, checked.whole);
    return FERRY_OK;
}

ferry_status ferry_table_select(ferry_item *item, const ferry_table *table, const char *column,
                                const ferry_selection *rows, const long double *fill) {
    REQUIRE(item);
    item->host = (ferry_host){.problem = "ferry_table_select failed to make this item"};
    item->source = NULL;
    REQUIRE(table);
    selection chosen = {.count = table_rows(table)};
    TRY(table_find_column(&chosen.column, table, column));
    if (rows) {
        TRY(error_check_reserved(rows->reserved, sizeof rows->reserved, "ferry_selection"));
        chosen.indexes = rows->indexes;
        chosen.first = rows->first;
        chosen.count = rows->count;
        TRY(check_range(&chosen));
    }
    if (fill) TRY(set_fill(&chosen, *fill));
    item->host = empty_host(chosen.column);
    item->host.problem = needs_source;
    store_selection(&item->host.axes[0], &chosen);
    item->source = chosen.column->is_text ? &text_source : &number_source;
    return FERRY_OK;
}

/* As ferry_upload_all does, but with no item's number in the messages. */
static ferry_status upload_item(ferry_array **array, const ferry_item *item,
                                const ferry_options *options) {
    item_list list;
    TRY(item_list_open(&list, ARRAY_UPLOAD, item, 1, options));
    list.group.names_items = false;
    const ferry_status status = group_serve(&list.group, &list.source);
    *array = list.group.items->array;
    return item_list_close(&list, array_keep(array, status));
}

ferry_status ferry_upload_arrow(ferry_array **array, const struct ArrowSchema *schema,
                                const struct ArrowArray *data, const ferry_options *options) {
    REQUIRE(array);
    *array = NULL;
    ferry_table *table;
    TRY(table_borrow(&table, schema, data));
    ferry_item item = {.options = NULL};
    ferry_status status = ferry_table_select(&item, table, NULL, NULL, NULL);
    if (!status) status = upload_item(array, &item, options);
    ferry_table_close(table);
    return status;
}
