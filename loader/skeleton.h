// The sampler's generated skeleton, after the types that it mentions.
#pragma once

#include "loader/object.h"
#include "maps/filter.h"
#include "maps/query.h"
#include "maps/settings.h"

#include <sampler.skel.h>
