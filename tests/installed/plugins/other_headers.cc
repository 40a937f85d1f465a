// A plugin for this very version, but from before a change to its headers.
#include "hlojit/version.h"

extern "C" const char hlojit_plugin_version[] = HLOJIT_VERSION " (headers 000000000000)";
