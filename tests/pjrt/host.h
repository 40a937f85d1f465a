// A host of the PJRT plugin, which reaches it only through its table.
#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "hlojit/pjrt/abi.h"

namespace hlojit::pjrt {

// The error's message, or "" if there is none.
inline std::string Take(Error* error) {
  if (error == nullptr) return "";
  call::ErrorMessage message = {};
  message.object = error;
  Call(*GetPjrtApi(), message);
  std::string text(message.result.data, message.result.size);
  call::ErrorDestroy destroy = {};
  destroy.object = error;
  Call(*GetPjrtApi(), destroy);
  return text;
}

std::string Try(auto& arguments) { return Take(Call(*GetPjrtApi(), arguments)); }

template <typename Arguments>
Arguments CallOn(auto* object) {
  Arguments arguments = {};
  arguments.object = object;
  EXPECT_EQ(Try(arguments), "");
  return arguments;
}

template <typename Destroy, typename T>
std::shared_ptr<T> Own(T* object) {
  return {object, [](T* owned) { CallOn<Destroy>(owned); }};
}

using Array = std::shared_ptr<Buffer>;
using Loaded = std::shared_ptr<LoadedProgram>;

class Host {
 public:
  explicit Host(int64_t devices = 1) {
    const NamedValue count = {
        {sizeof count}, {"cpu_device_count", 16}, NamedValue::kInteger, {.integer = devices}, 1};
    call::ClientCreate create = {};
    create.options = {&count, 1};
    EXPECT_EQ(Try(create), "");
    client = Own<call::ClientDestroy>(create.result);
  }

  Device* device(int i) const { return CallOn<call::ClientDevices>(client.get()).result.data[i]; }

  // With several partitions, it is compiled as JAX's programs are: not partitioned yet.
  Loaded Compile(std::string text, char partitions = 1, std::string* error = nullptr) const {
    const Code code = {{sizeof code}, text.data(), text.size(), {"mlir", 4}};
    const char request[] = {3 << 3 | 2, 4, 5 << 3, partitions, 6 << 3, 1};
    call::ClientCompile compile = {};
    compile.object = client.get();
    compile.code = &code;
    compile.request = {request, sizeof request};
    Report(Try(compile), error);
    return Own<call::LoadedExecutableDestroy>(compile.result);
  }

  Array Put(const void* data, BufferType type, const std::vector<int64_t>& dims,
            const std::vector<int64_t>& strides = {}, int on = 0) const {
    call::ClientBufferFromHostBuffer put = {};
    put.object = client.get();
    put.data = data;
    put.type = type;
    put.dims = {dims.data(), dims.size()};
    put.byte_strides = {strides.data(), strides.size()};
    put.device = device(on);
    EXPECT_EQ(Try(put), "");
    CallOn<call::EventDestroy>(put.done_with_data);
    return Own<call::BufferDestroy>(put.result);
  }

  Array Put(const std::vector<int32_t>& values, int on = 0) const {
    return Put(values.data(), BufferType::kS32, {std::ssize(values)}, {}, on);
  }

  template <typename T = int32_t>
  static std::vector<T> Get(const Array& array, const Layout* layout = nullptr) {
    std::vector<T> values(CallOn<call::BufferOnDeviceSizeInBytes>(array.get()).result / sizeof(T));
    call::BufferToHostBuffer get = {};
    get.object = array.get();
    get.layout = layout;
    get.data = values.data();
    get.size = values.size() * sizeof(T);
    EXPECT_EQ(Try(get), "");
    CallOn<call::EventDestroy>(get.result);
    return values;
  }

  // Of a program with one result. Both lists are by device.
  static std::vector<Array> Run(const Loaded& program,
                                const std::vector<std::vector<Array>>& arguments,
                                std::string* error = nullptr) {
    std::vector<std::vector<Buffer*>> plain(arguments.size());
    std::vector<Buffer*> results(arguments.size());
    std::vector<Buffer**> argument_lists, result_lists;
    for (size_t d = 0; d < arguments.size(); ++d) {
      for (const Array& argument : arguments[d]) plain[d].push_back(argument.get());
      argument_lists.push_back(plain[d].data());
      result_lists.push_back(&results[d]);
    }
    call::LoadedExecutableExecute run = {};
    run.object = program.get();
    run.arguments = argument_lists.data();
    run.device_count = arguments.size();
    run.argument_count = arguments[0].size();
    run.results = result_lists.data();
    Report(Try(run), error);
    std::vector<Array> owned;
    for (Buffer* result : results) owned.push_back(Own<call::BufferDestroy>(result));
    return owned;
  }

  std::shared_ptr<Client> client;

 private:
  static void Report(const std::string& message, std::string* error) {
    if (error != nullptr) *error = message;
    if (error == nullptr) EXPECT_EQ(message, "");
  }
};

}  // namespace hlojit::pjrt
