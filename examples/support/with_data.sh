#!/bin/sh
# with_data.sh FILE COMMAND... runs the command on that file of FERRY_DATA, or exits with 77.
file=${FERRY_DATA:-}/$1
if [ -z "${FERRY_DATA:-}" ] || [ ! -r "$file" ]; then
    echo "skipped: FERRY_DATA does not name a folder that holds $1"
    exit 77
fi
shift
exec "$@" "$file"
