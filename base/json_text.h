#pragma once

#include <jansson.h>

// A JSON string: exact if the text is UTF-8, else its printable form.
json_t *json_text(const char *text);
