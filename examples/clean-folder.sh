#!/usr/bin/env bash
# Clean a folder of class folders from start to finish. The folder itself is never changed.
#
#   examples/clean-folder.sh PHOTOS WORK [OPTION]...
#
# Run it once, review WORK/run/report.html, save the export as WORK/decisions.csv, and run it
# again. Options, such as --backbone, go to clean and check.
set -euo pipefail

if (($# < 2)); then
    echo "Usage: $0 PHOTOS WORK [OPTION]..." >&2
    exit 2
fi
photos=$1 work=$2
shift 2

decisions=()
if [[ -f $work/decisions.csv ]]; then
    decisions=(--decisions "$work/decisions.csv")
fi

# 1. Find the wrong labels. A second pass learns from your decisions and reuses the features.
labelfix clean "$photos" --out "$work/run" ${decisions[@]+"${decisions[@]}"} "$@"

# 2. Write a cleaned copy. apply overwrites nothing, so each pass has a folder of its own.
pass=1
while [[ -e $work/cleaned-$pass ]]; do pass=$((pass + 1)); done
cleaned=$work/cleaned-$pass
labelfix apply "$work/run" --to "$cleaned" --drop unreadable

# 3. Record the copy as accepted. From now on, check --baseline judges only what is added to it.
labelfix check "$cleaned" --write-baseline "$work/baseline.txt" "$@"

echo
echo "The cleaned copy is $cleaned."
echo "To settle the doubtful images, open $work/run/report.html, save its export as"
echo "$work/decisions.csv, and run this again."
