#!/bin/sh
# Exports the plans that the page runs, into FOLDER or else beside it. Each sorts pairs of any number up to its size.
#
#   export.sh [FOLDER]        LANESORT_COMMAND names the command, if it is not `lanesort`
set -eu
folder=${1:-$(dirname "$0")/plans}
for power in 12 16 22; do
  "${LANESORT_COMMAND:-lanesort}" explain --op sort_by_key --dtype float32 --shape $((1 << power)) --count \
    --emit wgsl -o "$folder/pairs-$power" >/dev/null
done
echo "The plans are in $folder"
