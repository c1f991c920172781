// ending PLUGIN DEVICE exit|unload: starts work in plugin.cpp, and ends the process with or without unloading it.
#include <dlfcn.h>

#include <cstdio>
#include <string_view>
#include <thread>

namespace {

constexpr int skipped = 77;

int work(const char* file, const char* device, bool unloads) {
  void* const plugin = dlopen(file, RTLD_NOW);
  if (plugin == nullptr) {
    std::puts(dlerror());
    return 1;
  }
  const bool present = reinterpret_cast<bool (*)(const char*)>(dlsym(plugin, "start_work"))(device);
  if (unloads) dlclose(plugin);
  return present ? 0 : skipped;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  if (std::string_view(arguments[3]) == "exit") return work(arguments[1], arguments[2], false);

  // The C library keeps a plugin while a thread that has used it lives, and drops it at the next `dlclose`.
  int status = 0;
  std::thread([&] { status = work(arguments[1], arguments[2], true); }).join();
  dlclose(dlopen(arguments[1], RTLD_NOW));
  if (dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) == nullptr) {
    std::puts("the code in which the pool's threads sleep has been unmapped");
    return 1;
  }
  return status != 0 ? status : work(arguments[1], arguments[2], true);
}
