#include <malloc.h>

#include <numeric>
#include <thread>

#include "hlojit/tests/pjrt/host.h"

namespace hlojit::pjrt {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kAddInPlace[] = R"(
func.func @main(%x: tensor<3xi32> {tf.aliasing_output = 0 : i32}, %y: tensor<3xi32>) -> tensor<3xi32> {
  %sum = stablehlo.add %x, %y : tensor<3xi32>
  return %sum : tensor<3xi32>
})";

// Each device gets its own part doubled, plus the sum of the parts in its row of the mesh.
constexpr char kShardMap[] = R"(
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["row"=2, "column"=2]>
  func.func @main(%x: tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"row", "column"}]>})
      -> tensor<4xi32> {
    %sums = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"row", "column"}]>]
        out_shardings=[<@mesh, [{"row", "column"}]>] manual_axes={"row", "column"}
        (%part: tensor<1xi32>) {
      %sum = "stablehlo.all_reduce"(%part) <{
          channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
          replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, use_global_device_ids}> ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>):
        %c = stablehlo.add %a, %b : tensor<i32>
        stablehlo.return %c : tensor<i32>
      }) : (tensor<1xi32>) -> tensor<1xi32>
      sdy.return %sum : tensor<1xi32>
    } : (tensor<4xi32>) -> tensor<4xi32>
    %twice = stablehlo.add %x, %x : tensor<4xi32>
    %y = stablehlo.add %twice, %sums : tensor<4xi32>
    return %y : tensor<4xi32>
  }
})";

void* AddressOf(const Array& array) {
  return CallOn<call::BufferUnsafePointer>(array.get()).result;
}
bool IsDeleted(const Array& array) { return CallOn<call::BufferIsDeleted>(array.get()).result; }

std::vector<int32_t> RunOnFourDevices(const Host& host, const Loaded& program) {
  std::vector<std::vector<Array>> arguments;
  for (int d = 0; const int32_t value : {1, 10, 100, 1000})
    arguments.push_back({host.Put({value}, d++)});
  std::vector<int32_t> values;
  for (const Array& shard : Host::Run(program, arguments)) {
    for (const int32_t value : Host::Get(shard)) values.push_back(value);
  }
  return values;
}

TEST(PjrtTest, TakesAnyStridesAndGivesAnyOrder) {
  const Host host;
  const int32_t data[] = {0, 1, 2, 3, 4, 5};
  EXPECT_THAT(Host::Get(host.Put(data + 5, BufferType::kS32, {2, 3}, {-4, -8})),
              ElementsAre(5, 3, 1, 4, 2, 0));
  EXPECT_THAT(Host::Get(host.Put(data + 1, BufferType::kS32, {2, 2}, {0, 4})),
              ElementsAre(1, 2, 1, 2));

  constexpr int kRows = 70, kColumns = 45;  // Several blocks.
  std::vector<int32_t> matrix(kRows * kColumns);
  std::iota(matrix.begin(), matrix.end(), 0);
  const int64_t by_columns[] = {0, 1};
  const Layout layout = {{sizeof layout}, {}, {by_columns, 2}};
  const auto found =
      Host::Get(host.Put(matrix.data(), BufferType::kS32, {kRows, kColumns}), &layout);
  for (int i = 0; i < kRows * kColumns; ++i) ASSERT_EQ(found[i], i % kRows * kColumns + i / kRows);
}

TEST(PjrtTest, KeepsOnlyTheLowBitsOfANarrowType) {
  const int8_t data[] = {-1, -8, 7};
  EXPECT_THAT(Host::Get<uint8_t>(Host().Put(data, BufferType::kS4, {3})), ElementsAre(15, 8, 7));
}

TEST(PjrtTest, UpdatesADonatedBufferInPlaceAndDeletesIt) {
  const Host host;
  const Loaded add = host.Compile(kAddInPlace);
  const Array x = host.Put({1, 2, 3}), y = host.Put({10, 20, 30});
  std::string error;
  Host::Run(add, {{x, x}}, &error);
  EXPECT_THAT(error, HasSubstr("donated as argument 0 is argument 1 too"));

  const void* address = AddressOf(x);
  const Array sum = Host::Run(add, {{x, y}})[0];
  EXPECT_THAT(Host::Get(sum), ElementsAre(11, 22, 33));
  EXPECT_EQ(AddressOf(sum), address);
  EXPECT_TRUE(IsDeleted(x));
  EXPECT_FALSE(IsDeleted(y));

  Host::Run(add, {{sum, x}}, &error);
  EXPECT_THAT(error, HasSubstr("argument 1: Buffer has been deleted or donated"));
  EXPECT_FALSE(IsDeleted(sum));
  Host::Run(add, {{sum, host.Put({1})}}, &error);
  EXPECT_THAT(error, HasSubstr("argument 1: expected s32[3], found s32[1]"));
}

TEST(PjrtTest, LentMemoryOutlivesItsBuffer) {
  const Host host;
  Array x = host.Put({1, 2, 3});
  Buffer* const lent = x.get();
  CallOn<call::BufferIncreaseExternalReferenceCount>(lent);
  const auto* elements = static_cast<const int32_t*>(AddressOf(x));
  EXPECT_THAT(Host::Get(Host::Run(host.Compile(kAddInPlace), {{x, host.Put({1, 1, 1})}})[0]),
              ElementsAre(2, 3, 4));
  CallOn<call::BufferDelete>(lent);
  x.reset();
  const Array other = host.Put({7, 7, 7});
  EXPECT_THAT(std::vector(elements, elements + 3), ElementsAre(1, 2, 3));
  CallOn<call::BufferDecreaseExternalReferenceCount>(lent);
}

TEST(PjrtTest, NeverWritesToAViewAndGivesItBack) {
  const Host host;
  int32_t data[] = {1, 2, 3};
  const int64_t dims[] = {3};
  int times_given_back = 0;
  call::ClientCreateViewOfDeviceBuffer view = {};
  view.object = host.client.get();
  view.data = data;
  view.dims = {dims, 1};
  view.type = BufferType::kS32;
  view.device = host.device(0);
  view.on_delete = [](void*, void* count) { ++*static_cast<int*>(count); };
  view.argument = &times_given_back;
  ASSERT_EQ(Try(view), "");
  const Array x = Own<call::BufferDestroy>(view.result);
  EXPECT_EQ(AddressOf(x), data);
  EXPECT_EQ(times_given_back, 0);
  EXPECT_THAT(Host::Get(Host::Run(host.Compile(kAddInPlace), {{x, host.Put({1, 1, 1})}})[0]),
              ElementsAre(2, 3, 4));
  EXPECT_THAT(data, ElementsAre(1, 2, 3));
  EXPECT_EQ(times_given_back, 1);
}

TEST(PjrtTest, RunsAManualComputationOnEachDevice) {
  const Host host(4);
  EXPECT_THAT(RunOnFourDevices(host, host.Compile(kShardMap, 4)), ElementsAre(13, 31, 1300, 3100));
}

TEST(PjrtTest, JoinsAndCutsWholeArrays) {
  const Host host(4);
  // The argument's order is 0, 2, 1, 3 by device. Devices 0 and 2 get the result's first half.
  const Loaded reverse = host.Compile(R"(module attributes {mhlo.num_partitions = 4 : i32} {
    sdy.mesh @mesh = <["a"=2, "b"=2]>
    func.func @main(%x: tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"b", "a"}]>})
        -> (tensor<4xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"b"}]>}) {
      %y = stablehlo.reverse %x, dims = [0] : tensor<4xi32>
      return %y : tensor<4xi32>
    }
  })",
                                      4);
  EXPECT_THAT(RunOnFourDevices(host, reverse), ElementsAre(1000, 10, 100, 1, 1000, 10, 100, 1));
}

TEST(PjrtTest, LoadsWhatItSavedAndRefusesDamage) {
  const Host host(4);
  const auto handle = Own<call::ExecutableDestroy>(
      CallOn<call::LoadedExecutableGetExecutable>(host.Compile(kShardMap, 4).get()).result);
  const Owned saved = CallOn<call::ExecutableSerialize>(handle.get()).result;
  std::string bytes(saved.bytes.data, saved.bytes.size);
  saved.deleter(saved.owner);
  call::ExecutableDeserializeAndLoad load = {};
  load.object = host.client.get();
  load.bytes = {bytes.data(), bytes.size()};
  ASSERT_EQ(Try(load), "");
  EXPECT_THAT(RunOnFourDevices(host, Own<call::LoadedExecutableDestroy>(load.result)),
              ElementsAre(13, 31, 1300, 3100));

  const Host smaller(2);
  load.object = smaller.client.get();
  EXPECT_THAT(Try(load), HasSubstr("there is no device 2"));
  bytes.back() ^= 1;
  EXPECT_THAT(Try(load), HasSubstr("damaged"));
}

TEST(PjrtTest, AnswersMisuseWithErrors) {
  const Host host;
  std::string error;
  host.Compile("func.func @main() { stablehlo.levitate }", 1, &error);
  EXPECT_THAT(error, HasSubstr("'stablehlo.levitate' is not supported"));
  host.Compile(kShardMap, 4, &error);
  EXPECT_THAT(error, HasSubstr("there is no device 1"));

  call::ClientDevices too_short = {};
  too_short.struct_size = sizeof too_short - 8;
  const Api& api = *GetPjrtApi();
  EXPECT_THAT(Take(api.functions[call::ClientDevices::kSlot](&too_short)),
              HasSubstr("was given 32"));
  constexpr int kDeviceMemoryStats = 34;
  EXPECT_THAT(Take(api.functions[kDeviceMemoryStats](&too_short)),
              HasSubstr("lacks this function"));
}

TEST(PjrtTest, CallsLeakNothing) {
  const Host host;
  const Loaded add = host.Compile(kAddInPlace);
  Array total = host.Put({0, 0, 0});
  const auto allocated_after = [&](int calls) {
    for (int i = 0; i < calls; ++i) total = Host::Run(add, {{total, host.Put({1, 2, 3})}})[0];
    return static_cast<int64_t>(mallinfo2().uordblks);
  };
  const int64_t before = allocated_after(1000);
  EXPECT_LT(allocated_after(100'000) - before, 50'000);  // Under a byte for each call.
  EXPECT_THAT(Host::Get(total), ElementsAre(101'000, 202'000, 303'000));
}

TEST(PjrtTest, FourThreadsCompileAndRunAtOnce) {
  constexpr char kLarge[] = R"(func.func @main(%x: tensor<300000xi32>) -> tensor<300000xi32> {
    %y = stablehlo.multiply %x, %x : tensor<300000xi32>
    return %y : tensor<300000xi32>
  })";
  const Host host(4);
  const Loaded square = host.Compile(kLarge), shard_map = host.Compile(kShardMap, 4);
  const Array threes = host.Put(std::vector<int32_t>(300'000, 3)), step = host.Put({1, 2, 3});
  std::vector<std::jthread> threads;
  while (threads.size() < 4) {
    threads.emplace_back([&] {
      const Loaded add = host.Compile(kAddInPlace);
      Array total = host.Put({0, 0, 0});
      for (int i = 0; i < 20; ++i) {
        total = Host::Run(add, {{total, step}})[0];
        EXPECT_EQ(std::ranges::count(Host::Get(Host::Run(square, {{threes}})[0]), 9), 300'000);
        EXPECT_THAT(RunOnFourDevices(host, shard_map), ElementsAre(13, 31, 1300, 3100));
      }
      EXPECT_THAT(Host::Get(total), ElementsAre(20, 40, 60));
    });
  }
}

TEST(PjrtTest, ThreadsThatRaceForABufferGetItsValueOrAnError) {
  const Host host;
  const Loaded add = host.Compile(kAddInPlace);
  for (int round = 0; round < 200; ++round) {
    const Array x = host.Put({1, 1, 1}), y = host.Put({2, 2, 2});
    const auto use = [&](const Array& donated, const Array& read) {
      std::string error;
      const Array sum = Host::Run(add, {{donated, read}}, &error)[0];
      if (error.empty()) EXPECT_THAT(Host::Get(sum), Each(3));
      if (!error.empty()) EXPECT_THAT(error, HasSubstr("deleted or donated"));
    };
    const std::jthread first(use, x, y), second(use, x, y), third(use, y, x);
    CallOn<call::BufferDelete>(y.get());
  }
}

}  // namespace
}  // namespace hlojit::pjrt
