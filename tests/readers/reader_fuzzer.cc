// libFuzzer's targets, one for each kind of file that users hand over. `--reader=NAME` chooses one,
// and fills the folder NAME with seeds from our own generator and writers.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/strip.h"
#include "hlojit/codegen/link/digest.h"
#include "hlojit/codegen/link/image.h"
#include "hlojit/codegen/link/saved_format.h"
#include "hlojit/hlojit.h"
#include "hlojit/tools/files.h"
#include "hlojit/tools/fuzz/generator.h"
#include "hlojit/tools/tensors/formats.h"

namespace hlojit {
namespace {

// Any refusal will do, but an internal error is a bug.
void ExpectNoBug(const absl::Status& status) {
  if (!absl::IsInternal(status)) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

// What the verifier accepts has to print as text that reads back, and to compile or be refused.
void Use(const absl::StatusOr<Module>& module) {
  ExpectNoBug(module.status());
  if (!module.ok()) return;
  ParseModule(ToString(*module)).value();
  ExpectNoBug(SerializeModuleProto(*module).status());
  ExpectNoBug(Compile(*module, {.threads = 1}).status());
}

// The unknown sizes vary with the input, so that some pass the module's assertions and some do not.
void ReadStableHlo(absl::string_view bytes) {
  const absl::StatusOr<StableHlo> read = StableHlo::Parse(bytes);
  ExpectNoBug(read.status());
  if (!read.ok()) return;
  std::vector<Shape> shapes = read->argument_shapes();
  for (Shape& shape : shapes) {
    DimVector dims = shape.dims();
    std::ranges::replace(dims, kUnknownSize, std::ssize(bytes) % 7);
    shape = shape.WithDims(dims);
  }
  Use(read->ToModule(shapes));
}

template <auto parse>
void ReadTensors(absl::string_view bytes) {
  for (const Shard shard : {Shard(), Shard{1, 2}}) ExpectNoBug(parse(bytes, shard).status());
}

// With a checksum that fits, or no change would get past it. What it guards, the machine code, is
// trusted, so nothing is linked.
void ReadSealed(absl::string_view bytes) {
  std::string sealed(bytes);
  const size_t checksum = sealed.find('\n') + 1;
  if (checksum + Digest::kLength <= sealed.size()) {
    const absl::string_view body = bytes.substr(checksum + Digest::kLength);
    sealed.replace(checksum, Digest::kLength, Digest().Add(body).Finish());
  }
  for (const absl::string_view attempt : {bytes, absl::string_view(sealed)}) {
    CompiledProgram program;
    ProgramImage image;
    ExpectNoBug(ReadSaved(attempt, program, image).status());
    ExpectNoBug(image.inputs.Read({}).status());
  }
}

std::vector<Literal> ArraysOf(const Module& module) {
  std::vector<Literal> arrays =
      Literal::Tuple(MakeInputs(module, 0, InputKind::kOrdinary)).Leaves();
  std::erase_if(arrays, [](const Literal& leaf) { return leaf.shape().is_token(); });
  arrays.push_back(Literal::Scalar(ElementType::kF32, 1));
  return arrays;
}

using Seed = absl::StatusOr<std::string>;

struct Reader {
  absl::string_view name;
  void (*read)(absl::string_view bytes);
  Seed (*write)(
      const Module& module);  // Null where tests/python/stablehlo_samples.py has the seeds.
};
const Reader kReaders[] = {
    {"text", [](absl::string_view bytes) { Use(ParseModule(std::string(bytes))); },
     [](const Module& module) -> Seed { return ToString(module); }},
    {"proto", [](absl::string_view bytes) { Use(ParseModuleProto(bytes)); }, SerializeModuleProto},
    {"mlir", ReadStableHlo},
    {"bytecode", ReadStableHlo},
    {"npy", ReadTensors<ParseNpy>,
     [](const Module& module) -> Seed { return SerializeNpy(ArraysOf(module)[0]); }},
    {"npz", ReadTensors<ParseNpz>,
     [](const Module& module) { return SerializeNpz(ArraysOf(module)); }},
    {"safetensors", ReadTensors<ParseSafetensors>,
     [](const Module& module) { return SerializeSafetensors(ArraysOf(module)); }},
    {"saved", ReadSealed, [](const Module& module) { return SaveExecutable(*Compile(module)); }},
};

const Reader* chosen = nullptr;

void WriteSeeds() {
  constexpr int kModules = 300;
  constexpr size_t kMaxBytes = 8192;
  const std::string folder(chosen->name);
  HLOJIT_CHECK(CreateFolder(folder).ok());
  for (int i = 0; i < kModules; ++i) {
    const Seed seed = chosen->write(fuzz::Generate(i).module);
    if (!seed.ok() || seed->size() > kMaxBytes) continue;
    HLOJIT_CHECK(WriteFile(absl::StrCat(folder, "/seed", i), *seed).ok());
  }
}

}  // namespace
}  // namespace hlojit

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (absl::string_view argument : absl::MakeSpan(*argv, *argc)) {
    if (!absl::ConsumePrefix(&argument, "--reader=")) continue;
    for (const hlojit::Reader& reader : hlojit::kReaders) {
      if (reader.name == argument) hlojit::chosen = &reader;
    }
  }
  if (hlojit::chosen == nullptr) {
    std::fputs("usage: reader_fuzzer --reader=NAME [LIBFUZZER ARGUMENT]...\n", stderr);
    std::exit(2);
  }
  if (hlojit::chosen->write != nullptr &&
      !std::filesystem::exists(std::string(hlojit::chosen->name)))
    hlojit::WriteSeeds();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hlojit::chosen->read({reinterpret_cast<const char*>(data), size});
  return 0;
}
