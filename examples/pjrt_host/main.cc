// Opens a PJRT plugin, compiles StableHLO with it, and runs that.
//
//   pjrt_host /usr/lib/x86_64-linux-gnu/libhlojit_pjrt.so
#include <dlfcn.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "hlojit/pjrt/abi.h"

namespace pjrt = hlojit::pjrt;
namespace call = pjrt::call;

constexpr char kSquare[] = R"(func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = stablehlo.multiply %x, %x : tensor<3xf32>
  return %y : tensor<3xf32>
})";

static const pjrt::Api* api;

template <typename Arguments>
static void CallOrExit(Arguments& arguments) {
  call::ErrorMessage message = {};
  message.object = Call(*api, arguments);
  if (message.object == nullptr) return;
  Call(*api, message);
  std::cerr << std::string_view(message.result.data, message.result.size) << "\n";
  std::exit(1);
}

// For the many functions that take one object.
template <typename Arguments>
static Arguments CallOn(auto* object) {
  Arguments arguments = {};
  arguments.object = object;
  CallOrExit(arguments);
  return arguments;
}

static void Await(pjrt::Event* event) {
  CallOn<call::EventAwait>(event);
  CallOn<call::EventDestroy>(event);
}

int main(int argc, char** argv) {
  void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  void* entry = plugin != nullptr ? dlsym(plugin, "GetPjrtApi") : nullptr;
  if (entry == nullptr) {
    std::cerr << (argc == 2 ? dlerror() : "usage: pjrt_host PLUGIN") << "\n";
    return 1;
  }
  api = reinterpret_cast<decltype(&GetPjrtApi)>(entry)();
  call::PluginInitialize initialize = {};
  CallOrExit(initialize);
  call::ClientCreate client = {};
  CallOrExit(client);
  const pjrt::Text version = CallOn<call::ClientPlatformVersion>(client.result).result;
  std::cout << std::string_view(version.data, version.size) << "\n";

  std::string text = kSquare;
  const pjrt::Code code = {{sizeof code}, text.data(), text.size(), {"mlir", 4}};
  call::ClientCompile program = {};
  program.object = client.result;
  program.code = &code;
  CallOrExit(program);

  float values[] = {1, 2, 3};
  const int64_t dims[] = {3};
  call::ClientBufferFromHostBuffer x = {};
  x.object = client.result;
  x.data = values;
  x.type = pjrt::BufferType::kF32;
  x.dims = {dims, 1};
  x.device = CallOn<call::ClientDevices>(client.result).result.data[0];
  CallOrExit(x);
  Await(x.done_with_data);

  pjrt::Buffer* y = nullptr;
  pjrt::Buffer** const arguments[] = {&x.result};
  pjrt::Buffer** const results[] = {&y};
  call::LoadedExecutableExecute run = {};
  run.object = program.result;
  run.arguments = arguments;
  run.device_count = 1;
  run.argument_count = 1;
  run.results = results;
  CallOrExit(run);

  call::BufferToHostBuffer fetch = {};
  fetch.object = y;
  fetch.data = values;
  fetch.size = sizeof values;
  CallOrExit(fetch);
  Await(fetch.result);
  std::cout << "y = " << values[0] << ", " << values[1] << ", " << values[2] << "\n";

  for (pjrt::Buffer* buffer : {x.result, y}) CallOn<call::BufferDestroy>(buffer);
  CallOn<call::LoadedExecutableDestroy>(program.result);
  CallOn<call::ClientDestroy>(client.result);
}
