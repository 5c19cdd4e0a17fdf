// Unloads a plugin. It must really go, and leave no worker waiting in code that is gone.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <thread>

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(EXIT_FAILURE);
}

void load_and_unload(const char* path, bool uses_it) {
  void* plugin = dlopen(path, RTLD_NOW);
  expect(plugin != nullptr, "loading the plugin");
  const auto multiply = reinterpret_cast<bool (*)()>(dlsym(plugin, "guest_multiply"));
  // The system keeps a plugin for as long as a thread that has used it lives.
  if (uses_it) std::thread([&] { expect(multiply(), "the product"); }).join();
  dlclose(plugin);
  expect(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "the plugin is still loaded");
}

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 2, "the one argument is the plugin");
  for (const bool uses_it : {false, true, true}) load_and_unload(argv[1], uses_it);
}
