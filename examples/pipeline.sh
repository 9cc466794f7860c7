#!/usr/bin/env bash
# Spoil 40% of a dataset's labels, repair them by each method, and label new images.
# It needs jq, and prints one JSON object for each step.
#
#   examples/pipeline.sh PHOTOS NEW_PHOTOS WORK [OPTION]...
#
# Options, such as --backbone, go to the steps that embed images. EPOCHS shortens the training.
set -euo pipefail

if (($# < 3)); then
    echo "Usage: $0 PHOTOS NEW_PHOTOS WORK [OPTION]..." >&2
    exit 2
fi
photos=$1 new_photos=$2 work=$3
shift 3
verdicts='{command, estimated_error_rate, verdicts}'

labelfix inject-noise "$photos" --kind symmetric --rate 0.4 --out "$work/noisy.csv" --json |
    jq -c .
labelfix extract-features "$work/noisy.csv" --out "$work/features.npy" "$@" --json |
    jq -c .
labelfix precorrect "$work/noisy.csv" --out "$work/pre" "$@" --json |
    jq -c '{command, partition}'
labelfix train-dld "$work/pre" --out "$work/dld" ${EPOCHS:+--epochs "$EPOCHS"} "$@" --json |
    jq -c "$verdicts"
labelfix train-dulc "$work/noisy.csv" --features "$work/features.npy" --out "$work/dulc" \
    ${EPOCHS:+--epochs "$EPOCHS"} --json |
    jq -c "$verdicts"
labelfix predict "$work/dld" "$new_photos" --out "$work/predicted.csv" --json |
    jq -c .
labelfix report "$work/dld" --truth "$work/noisy.csv" --json |
    jq -c .truth
