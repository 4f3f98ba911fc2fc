// Text that other users control, made safe to show.
#pragma once

// A copy that is valid UTF-8 on one line. Control characters, direction overrides and stray bytes
// become \xNN. The caller frees it.
char *text_printable(const char *text);
