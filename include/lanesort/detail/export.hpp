#pragma once

// LANESORT_API marks each function that the headers call and the library defines. It matters only while the shared
// library is compiled: no data is exported, so its users need no attribute, and in the static one all is hidden.
#if !defined(LANESORT_EXPORTS)
#define LANESORT_API
#elif defined(_WIN32)
#define LANESORT_API __declspec(dllexport)
#else
#define LANESORT_API __attribute__((visibility("default")))
#endif

// LANESORT_THROWN marks an exception. libc++ catches one from another shared library only if its type is visible.
#ifdef _WIN32
#define LANESORT_THROWN
#else
#define LANESORT_THROWN __attribute__((visibility("default")))
#endif
