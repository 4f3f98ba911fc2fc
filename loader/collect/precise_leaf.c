// Finds the function of a precise event's address in the stack that was read a moment later.
#include "loader/collect/precise_leaf.h"

#include "profile/script_frames.h"

// Returns the function that owns the stack frame. Any others at this location are inlined into it.
static uint32_t outermost_function(const struct profile *profile, uint32_t location)
{
    size_t count;
    const struct line *lines = profile_lines(profile, profile_location(profile, location)->lines, &count);
    return count ? lines[count - 1].function : NO_FUNCTION;
}

struct precise_stack precise_leaf_join(const struct profile *profile, uint32_t *locations, size_t depth)
{
    if (depth < 2 || locations[1] != LATER_LOCATION)
        return (struct precise_stack){locations, depth, false};
    uint32_t leaf = locations[0], function = outermost_function(profile, leaf);
    for (size_t index = 2; index < depth; index++) {
        if (locations[index] == leaf ||
            (function != NO_FUNCTION && outermost_function(profile, locations[index]) == function)) {
            locations[index] = leaf;
            // If that is an interpreter's loop, the frames that it runs come before it.
            while (index > 2 && location_is_script(profile, locations[index - 1]))
                index--;
            return (struct precise_stack){locations + index, depth - index, false};
        }
    }
    return (struct precise_stack){locations, 1, true};
}
