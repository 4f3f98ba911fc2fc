#!/bin/bash
# 100,000 samples a second into a file, for three seconds
source bench/common.sh

for format in compact detailed json raw; do
    metered ktally trace -e page-faults -c 1 --format "$format" -o "$scratch/samples" -- \
        "$meter" "$scratch/inner" faults 300000 1000 100000
    counted=$(grep -oP '\d+(?= counted)' "$scratch/log")
    show "$format: lost" "$(grep -oP '\d+(?= lost)' "$scratch/log")" samples '' '<= 0'
    show "$format: rate" "$(calculate "int($counted / $(reading wall_ms inner))")" "a ms" '' '>= 99'
    show "$format: ktally's CPU time for a sample" \
        "$(calculate "int(($(reading cpu_ms) - $(reading cpu_ms inner)) * 1e6 / $counted)")" ns
done
