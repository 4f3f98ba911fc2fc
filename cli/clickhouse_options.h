// The options that name a ClickHouse server.
#pragma once

#include <argp.h>

#include "fleet/clickhouse_settings.h"

// An argp child whose input is a zeroed struct clickhouse_settings, which needs no freeing.
extern const struct argp clickhouse_options_parser;
