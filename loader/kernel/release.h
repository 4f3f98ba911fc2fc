// The kernel's version, as a number to compare with KERNEL_VERSION(). It is only for what cannot be
// tried without harm or has no trace to look for. loader/kernel/features.h finds the rest.
#pragma once

#include <linux/version.h>

// Takes a release as uname gives it. A part that is missing counts as 0, as in Debian's "7.3-amd64".
unsigned kernel_version_of(const char *release);

unsigned kernel_version(void);
