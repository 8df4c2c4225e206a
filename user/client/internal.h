/* How the client library and the shim declare what their files share. Private. */
#pragma once

#define INTERNAL __attribute__((visibility("hidden")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
