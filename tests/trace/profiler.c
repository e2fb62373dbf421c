/* The smallest profiler: NVTX loads it as it would any other, and it writes the ranges down. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

char seen_ranges[256];

static int push(const nvtxEventAttributes_t *range) {
    const size_t used = strlen(seen_ranges);
    snprintf(seen_ranges + used, sizeof seen_ranges - used, "(%s %lld", range->message.ascii,
             (long long)range->payload.llValue);
    return 0;
}

static int pop(void) {
    const size_t used = strlen(seen_ranges);
    snprintf(seen_ranges + used, sizeof seen_ranges - used, ")");
    return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
    *table[NVTX_CBID_CORE_RangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
