#!/bin/bash
# The HTML report of 100,000 distinct stacks in Chromium, beside speedscope
source bench/common.sh

# Each stack is a random walk of 10 to 40 calls through 10,000 functions, each of which calls up to six others.
awk 'BEGIN {
    srand(1)
    while (count < 100000) {
        stack = "main"
        for (depth = 10 + int(rand() * 31) + (function_ = 0); depth--;) {
            function_ = (function_ * 7 + 1 + int(rand() ^ 4 * 6) * 1009) % 10000
            stack = stack ";shop::part" function_ % 50 "::step" function_
        }
        if (!seen[stack]++)
            print stack, 1 + count++ % 9
    }
}' >"$scratch/stacks.folded"
metered ktally report "$scratch/stacks.folded" -o "$scratch/page.html"
show "writing the page: CPU time" "$(reading cpu_ms)" ms
show "the page's size" "$(du -k "$scratch/page.html" | cut -f 1)" KiB

(cd "$scratch" && quietly npm pack --prefer-offline speedscope@1.25.0 && tar -xzf speedscope-*.tgz)
node bench/programs/page-timer.mjs "$scratch" >"$scratch/times"

show "opening" "$(reading open times)" ms '' '<= 2000'
show "opening / speedscope" "$(reading open times)" ms "$(reading speedscope_open times)" '<= 1'
show "a click on a frame" "$(reading frame times)" ms '' '<= 100'
show "a click on a frame / speedscope" "$(reading frame times)" ms "$(reading speedscope_frame times)"
show "a click on a row" "$(reading row times)" ms '' '<= 100'
show "zooming" "$(reading zoom times)" ms '' '<= 100'
show "turning the graph bottom up" "$(reading invert times)" ms '' '<= 100'
show "keeping one function's stacks" "$(reading focus times)" ms '' '<= 100'
