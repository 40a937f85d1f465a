// A plugin for another version, which calls a function that this one lacks.
extern "C" const char hlojit_plugin_version[] = "0.0.1";

void RemovedSinceThen();
void Run() { RemovedSinceThen(); }
