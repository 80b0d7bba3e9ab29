/* Loads an addon with every symbol bound at once, and asks which Node-API version it wants. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  void* addon = dlopen(argv[1], RTLD_NOW);
  int (*version)(void) = addon ? dlsym(addon, "node_api_module_get_api_version_v1") : NULL;
  if (!version || !dlsym(addon, "napi_register_module_v1")) {
    puts(dlerror());
    return 1;
  }
  printf("Node-API %d\n", version());
  return 0;
}
