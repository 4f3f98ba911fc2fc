// Where the workload `occurrences` keeps its data.
#pragma once

#define AREA 0x10000000UL
#define TOUCHED_OFFSET 0x18
