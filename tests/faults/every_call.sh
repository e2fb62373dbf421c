#!/usr/bin/env bash
# Fails if the sweeps leave out a call that the headers export. A call is swept if a trial has its
# name, if quiet_trials.c makes it, or if it is listed here as part of another trial. A name that
# ends in an underscore is plumbing behind a macro, and is swept through the macro.
set -euo pipefail
cd "$(dirname "$0")"

within_trials="
ferry_upload_async: ferry_done ferry_wait
ferry_row_of: ferry_name_row
ferry_reduce: ferry_typed_reduce
ferry_fft: ferry_work_begin ferry_work_end ferry_annex_of ferry_create_alias ferry_resize_note
ferry_fft: ferry_settle_options ferry_work_wait ferry_queue_copy ferry_scratch_borrow
ferry_fft_into: ferry_queue_scale ferry_scratch_return
ferry_fft_into: ferry_hold_for_graph ferry_is_held ferry_drop_holds
ferry_fft: ferry_work_begin_capturable ferry_queue_kernel ferry_scratch_send
ferry_mpi_open: ferry_mark_cores
ferry_mpi_rebalance: ferry_run_with_helpers
ferry_to_dlpack: ferry_retain
ferry_from_dlpack: ferry_on_free
ferry_table_open: ferry_table_select ferry_table_info_of ferry_table_column ferry_table_close
ferry_pack: ferry_packer_of_host ferry_packer_of_array ferry_packer_of_shapes ferry_packer_close
ferry_pack: ferry_packer_rows ferry_packer_element ferry_packer_offset ferry_packer_match
ferry_pack: ferry_pack_shape ferry_unpack
ferry_deep_upload: ferry_ancestor
the sweep of tests/guest: ferry_set_framework ferry_mark_ready ferry_await_ready
ferry_deep_pack: ferry_deep_parcel_of ferry_deep_expect"

swept() {
    grep -ohP '^ +\{"\K[^"]+' ./*_trials.c ranks.c
    cat quiet_trials.c
    cut -d: -f2 <<<"$within_trials"
}

declaration='\nFERRY_API\s[^(;]*\b\Kferry_\w*[^\W_](?=\()'
exported=$(grep -rhzoP "$declaration" ../../include ../../src/extend.h | tr '\0' '\n')
missing=$(comm -23 <(sort -u <<<"$exported") <(swept | grep -oP '\bferry_\w+' | sort -u))
[ -z "$missing" ] || { echo "no trial makes these calls:"$'\n'"$missing" && false; }
