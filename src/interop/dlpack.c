/* DLPack tensors over arrays, and arrays over DLPack tensors. */
#include "base/error.h"
#include "describe/element.h"
#include "interop/share.h"

#include <inttypes.h>
#include <stdlib.h>

static DLDataType dlpack_type_of(ferry_type type) {
    uint8_t code = kDLFloat;
    if (type_is_integer(type)) code = type_is_signed(type) ? kDLInt : kDLUInt;
    if (type_is_complex(type)) code = kDLComplex;
    if (type == FERRY_BFLOAT16) code = kDLBfloat;
    if (type == FERRY_BOOL) code = kDLBool;
    return (DLDataType){code, (uint8_t)(8 * ferry_element_of(type).size), 1};
}

ferry_type ferry_dlpack_type(DLDataType type) {
    for (ferry_type own = FERRY_INT8; own <= FERRY_COMPLEX128; own++) {
        const DLDataType known = dlpack_type_of(own);
        if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return own;
    }
    return FERRY_OPAQUE;
}

/* ---- Export ---- */

typedef struct exported_tensor {
    DLManagedTensorVersioned managed;
    int64_t shape[FERRY_MAX_RANK], strides[FERRY_MAX_RANK];
} exported_tensor;

static void delete_exported(DLManagedTensorVersioned *tensor) {
    ferry_free(tensor->manager_ctx);
    free(tensor);
}

/* Makes a tensor with no axes yet. It takes over the buffer's reference, even when it fails. */
static ferry_status export_buffer(DLManagedTensorVersioned **tensor, shared_buffer buffer,
                                  ferry_type type) {
    exported_tensor *self = calloc(1, sizeof *self);
    if (!self) {
        ferry_free(buffer.owner);
        return FAIL_HOST_MEMORY("a DLPack tensor");
    }
    const DLDevice gpu = {kDLCUDA, buffer.owner->context->device->ordinal}, cpu = {kDLCPU, 0};
    self->managed =
        (DLManagedTensorVersioned){.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                   .manager_ctx = buffer.owner,
                                   .deleter = delete_exported,
                                   .dl_tensor = {.data = (void *)buffer.address,
                                                 .device = is_on_gpu(buffer.owner) ? gpu : cpu,
                                                 .dtype = dlpack_type_of(type),
                                                 .shape = self->shape,
                                                 .strides = self->strides}};
    *tensor = &self->managed;
    return FERRY_OK;
}

static void add_axis(DLTensor *tensor, int64_t extent, int64_t stride) {
    tensor->shape[tensor->ndim] = extent;
    tensor->strides[tensor->ndim++] = stride;
    if (!extent) tensor->data = NULL;
}

ferry_status ferry_to_dlpack(DLManagedTensorVersioned **values, const ferry_array *array,
                             const ferry_options *options) {
    REQUIRE(values);
    *values = NULL;
    TRY(share_begin(array, &options));
    const layout *stored = &array->layout;
    if (stored->element.type == FERRY_OPAQUE)
        return FAIL(FERRY_ERROR_TYPE, "DLPack has no type for %s",
                    element_name(stored->element).text);
    if (stored->starts_axis >= 0 && !stored->packed)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "DLPack cannot describe jagged rows that are each padded by their own length: "
                    "pack them with ferry_convert");
    TRY(export_buffer(values, share_values(array), stored->element.type));
    for (int axis = (int)max64(stored->starts_axis, 0); axis < stored->rank; axis++) {
        const ferry_shape_axis *own = &array->shape.axes[axis];
        const int64_t room = layout_is_jagged(stored, axis) ? stored->widths[axis] : own->extent;
        add_axis(&(*values)->dl_tensor, axis == stored->starts_axis ? own->total : room,
                 own->stride);
    }
    return FERRY_OK;
}

ferry_status ferry_offsets_to_dlpack(DLManagedTensorVersioned **offsets, const ferry_array *array,
                                     int axis, const ferry_options *options) {
    REQUIRE(offsets);
    *offsets = NULL;
    TRY(share_begin(array, &options));
    shared_buffer buffer;
    TRY(share_offsets(&buffer, array, axis, options));
    TRY(export_buffer(offsets, buffer, options->offsets32 ? FERRY_INT32 : FERRY_INT64));
    add_axis(&(*offsets)->dl_tensor, array->shape.axes[axis - 1].total + 1, 1);
    return FERRY_OK;
}

/* ---- Import ---- */

typedef struct imported_tensors {
    DLManagedTensorVersioned *values, *offsets;
    void *offsets_copy; /* in host memory; NULL unless the offsets are read-only */
} imported_tensors;

static void delete_imported(void *owner) {
    imported_tensors *self = owner;
    if (self->values->deleter) self->values->deleter(self->values);
    if (self->offsets && self->offsets->deleter) self->offsets->deleter(self->offsets);
    free(self->offsets_copy);
    free(self);
}

static bool needs_gpu(DLDevice place) {
    return place.device_type == kDLCUDA || place.device_type == kDLCUDAManaged;
}

static char *first_element(const DLTensor *tensor) {
    return address_plus(tensor->data, (int64_t)tensor->byte_offset);
}

static ferry_status check_tensor(const DLManagedTensorVersioned *managed, const char *name,
                                 int most_axes) {
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "the %s are of DLPack version %" PRIu32 ", not 1",
                    name, managed->version.major);
    const DLTensor *tensor = &managed->dl_tensor;
    if (tensor->ndim < 1 || tensor->ndim > most_axes || !tensor->shape)
        return FAIL(FERRY_ERROR_SHAPE, "the %s have %d axes; they need a shape of 1 to %d", name,
                    (int)tensor->ndim, most_axes);
    if (!ferry_dlpack_type(tensor->dtype))
        return FAIL(FERRY_ERROR_TYPE,
                    "Ferry has no type for the %s: DLPack code %d, with %d bits and %d lanes", name,
                    tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes);
    const int place = tensor->device.device_type;
    if (place != kDLCPU && place != kDLCUDAHost && !needs_gpu(tensor->device))
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "the %s are on DLPack device type %d, which is neither the CPU nor CUDA", name,
                    place);
    return FERRY_OK;
}

/* Appends the tensor's axes to the description. */
static ferry_status describe_values(ferry_host *memory, const DLTensor *tensor) {
    memory->root = first_element(tensor);
    memory->element = ferry_element_of(ferry_dlpack_type(tensor->dtype));
    bool is_empty = false;
    for (int axis = 0; axis < tensor->ndim; axis++) is_empty |= tensor->shape[axis] == 0;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        ferry_axis *own = &memory->axes[memory->rank++];
        own->length = ferry_fixed(tensor->shape[axis]);
        if (!tensor->strides || is_empty) continue;
        const int64_t stride = tensor->strides[axis];
        /* An axis of one entry may have any stride, and gets the usual one. */
        if (tensor->shape[axis] == 1) continue;
        if (!stride)
            return FAIL(FERRY_ERROR_UNSUPPORTED,
                        "axis %d of the values is broadcast, with a stride of 0", axis);
        /* A huge stride is clamped so that the product cannot overflow. ferry_wrap refuses it. */
        own->step_bytes =
            clamp64(stride, -2 * SIZE_LIMIT, 2 * SIZE_LIMIT) * (int64_t)memory->element.size;
    }
    return FERRY_OK;
}

static ferry_status describe_rows(ferry_host *memory, const DLManagedTensorVersioned *managed) {
    TRY(check_tensor(managed, "offsets", 1));
    const DLTensor *offsets = &managed->dl_tensor;
    const ferry_type type = ferry_dlpack_type(offsets->dtype);
    if (!type_is_integer(type))
        return FAIL(FERRY_ERROR_TYPE, "the offsets are %s, not integers", ferry_type_name(type));
    const int64_t count = offsets->shape[0];
    if (count > SIZE_LIMIT) return FAIL(FERRY_ERROR_ARGUMENT, "there are too many offsets");
    if (count < 1 || (count > 1 && offsets->strides && offsets->strides[0] != 1))
        return FAIL(FERRY_ERROR_ARGUMENT, "the offsets must be adjacent, and at least one");
    memory->axes[0].length = ferry_fixed(count - 1);
    memory->axes[1].length =
        ferry_array_rule_(FERRY_LENGTH_OFFSETS, type, first_element(offsets), 1);
    return FERRY_OK;
}

/* Only a tensor in one GPU's memory decides the device: DLPack gives managed memory no ordinal. */
static ferry_status choose_device(ferry_options *options, DLDevice place, const char *name) {
    if (place.device_type != kDLCUDA) return FERRY_OK;
    if (place.device_id < 0 || place.device_id > INT32_MAX - FERRY_DEVICE(0))
        return FAIL(FERRY_ERROR_NO_DEVICE, "there is no device %d", place.device_id);
    if (options->device && options->device != FERRY_DEVICE(place.device_id))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the %s are on device %d, but the array is to be on device %d", name,
                    place.device_id, options->device - FERRY_DEVICE(0));
    options->device = FERRY_DEVICE(place.device_id);
    return FERRY_OK;
}

/* The context of the tensors' device, which the caller releases. */
static ferry_status find_context(ferry_context **found, const imported_tensors *tensors,
                                 ferry_options options) {
    const DLDevice place = tensors->values->dl_tensor.device;
    const bool wants_gpu = needs_gpu(place);
    TRY(choose_device(&options, place, "values"));
    if (tensors->offsets) {
        const DLDevice own = tensors->offsets->dl_tensor.device;
        if (needs_gpu(own) && !wants_gpu)
            return FAIL(FERRY_ERROR_ARGUMENT, "the offsets are on a GPU, but the values are not");
        TRY(choose_device(&options, own, "offsets"));
    }
    if (!wants_gpu && !options.context) return context_on_cpu(found);
    TRY(context_for(found, &options));
    const ferry_backend kind = (*found)->device->backend->kind;
    if (wants_gpu == (kind == FERRY_BACKEND_CUDA)) return FERRY_OK;
    context_release(*found);
    return FAIL(FERRY_ERROR_ARGUMENT, "the values are in %s memory, but the backend is %s",
                wants_gpu ? "GPU" : "host", ferry_backend_name(kind));
}

static ferry_status check_offsets_fit(const ferry_array *array, const DLTensor *values) {
    const int64_t entry_bytes = array->shape.axes[1].stride * array->shape.element_size;
    if (!array->shape.count) return FERRY_OK;
    const int64_t end =
        (array->values - first_element(values)) / entry_bytes + array->shape.axes[1].total;
    if (end <= values->shape[0]) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the offsets end at %" PRId64 ", but the values have length %" PRId64, end,
                values->shape[0]);
}

/* A wrapped array shares its offsets where it can, and its exports are writable. */
static ferry_status copy_read_only_offsets(imported_tensors *tensors, ferry_length_rule *rule,
                                           const ferry_options *options) {
    const DLManagedTensorVersioned *offsets = tensors->offsets;
    if (!offsets || !(offsets->flags & DLPACK_FLAG_BITMASK_READ_ONLY) || !rule->data)
        return FERRY_OK;
    const size_t bytes = (size_t)offsets->dl_tensor.shape[0] * ferry_element_of(rule->type).size;
    tensors->offsets_copy = malloc(bytes);
    if (!tensors->offsets_copy) return FAIL_HOST_MEMORY("a copy of the offsets");
    TRY(ferry_memcpy(tensors->offsets_copy, rule->data, bytes,
                     &(ferry_options){.stream = options->stream, .context = options->context}));
    rule->data = tensors->offsets_copy;
    return FERRY_OK;
}

static ferry_status wrap_tensors(ferry_array **array, imported_tensors *tensors,
                                 ferry_options options) {
    const DLTensor *values = &tensors->values->dl_tensor;
    ferry_host memory = {.rank = tensors->offsets != NULL};
    TRY(check_tensor(tensors->values, "values", FERRY_MAX_RANK - memory.rank));
    if (tensors->values->flags & DLPACK_FLAG_BITMASK_READ_ONLY)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "the values are read-only, and an array is not");
    TRY(describe_values(&memory, values));
    if (tensors->offsets) TRY(describe_rows(&memory, tensors->offsets));
    TRY(find_context(&options.context, tensors, options));
    ferry_status status = copy_read_only_offsets(tensors, &memory.axes[1].length, &options);
    if (!status) status = ferry_wrap(array, &memory, &options);
    context_release(options.context);
    if (status || !tensors->offsets) return status;
    return array_keep(array, check_offsets_fit(*array, values));
}

ferry_status ferry_from_dlpack(ferry_array **array, DLManagedTensorVersioned *values,
                               DLManagedTensorVersioned *offsets, const ferry_options *options) {
    REQUIRE(array);
    *array = NULL;
    REQUIRE(values);
    TRY(options_settle(&options, OPTIONS_WRAP, NULL));
    imported_tensors *tensors = malloc(sizeof *tensors);
    if (!tensors) return FAIL_HOST_MEMORY("an array");
    *tensors = (imported_tensors){.values = values, .offsets = offsets};
    const ferry_status status = wrap_tensors(array, tensors, *options);
    if (status) {
        free(tensors->offsets_copy);
        free(tensors);
    } else {
        ferry_on_free(*array, delete_imported, tensors);
    }
    return status;
}
