#!/bin/bash
# A table of functions over a day and a week of a build host's windows
source bench/common.sh

record_compiles() {
    echo '#include <regex>
bool is_word(const std::string &text) { return std::regex_match(text, std::regex("[a-z]+")); }' >"$scratch/word.cc"
    # shellcheck disable=SC2016 # for the inner shell
    quietly ktally agent --dir "$scratch/real" -e cpu-clock -F 2000 --budget 100 -- sh -c \
        'for file in profile/*.c "$1"; do gcc -O2 -w -D_GNU_SOURCE -I. -I"$0" -c "$file" -o /dev/null; done; true' \
        "$build" "$scratch/word.cc"
    ktally merge -o "$scratch/compiles.pb.gz" "$scratch/real"
}

# fill FOLDER DAYS SAMPLES: each window has that many samples.
fill() {
    mkdir "$scratch/$1"
    build-host "$scratch/$1" $(($2 * 1440)) "$3" "$scratch/compiles.pb.gz"
}

record_compiles
# At the agent's 97 Hz, that is half a CPU of compiling around the clock, and about 300 MB.
fill day 1 3000 &
# Smaller windows keep the week on a small disk.
fill week 7 300
wait $!

metered ktally report "$scratch/day" --by func
show "a day: wall time" "$(calculate "$(reading wall_ms) / 1000")" s '' '<= 10'
show "a day: CPU time" "$(calculate "$(reading cpu_ms) / 1000")" s
show "a day: memory" "$(calculate "$(reading rss_kib) * 1024 / 1e6")" MB '' '<= 100'
rm -r "$scratch/day"

metered ktally report "$scratch/week" --by func --until +1d
day_kib=$(reading rss_kib) day_ms=$(reading cpu_ms)
metered ktally report "$scratch/week" --by func
show "a week / a day: memory" "$(reading rss_kib)" KiB "$day_kib" '<= 1.2'
show "a week / a day: CPU time" "$(reading cpu_ms)" ms "$day_ms" '<= 8'
