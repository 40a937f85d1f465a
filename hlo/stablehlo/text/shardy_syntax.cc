// Shardy's attributes in text. hlo/stablehlo/shardy.h gives the forms that they are read into.
#include "absl/strings/match.h"
#include "hlojit/hlo/stablehlo/text/value_reader.h"

namespace hlojit::stablehlo {

// `"x"=4` in a mesh, and `"x"` or `"x":(2)2` elsewhere.
const Attribute* ValueReader::ReadAxis() {
  Dictionary axis = {{"name", program_.Keep(Attribute{ReadString()})}};
  if (in_.Accept(':')) {
    in_.Expect('(');
    axis.emplace_back("pre_size", Integer(in_.Integer()));
    in_.Expect(')');
    axis.emplace_back("size", Integer(in_.Integer()));
  } else if (in_.Accept('=')) {
    axis.emplace_back("size", Integer(in_.Integer()));
  }
  return program_.Keep(Attribute{std::move(axis)});
}

// A `?` allows a partitioner to add axes, and we add none.
const Attribute* ValueReader::ReadAxes(char open, char close) {
  List axes;
  in_.List(open, close, [&] {
    if (!in_.Accept('?')) axes.push_back(ReadAxis());
  });
  return program_.Keep(Attribute{std::move(axes)});
}

const Attribute* ValueReader::ReadMesh() {
  in_.Expect('<');
  Dictionary mesh = {{"axes", ReadAxes('[', ']')}};
  if (in_.Accept(',')) {
    for (const char* token : {"device_ids", "="}) in_.Expect(token);
    mesh.emplace_back("device_ids", Integers(in_.Integers('[', ']')));
  }
  in_.Expect('>');
  return program_.Keep(Attribute{std::move(mesh)});
}

const Attribute* ValueReader::ReadSharding() {
  in_.Expect('<');
  Dictionary sharding = {
      {"mesh", in_.AcceptWord("mesh") ? ReadMesh() : program_.Keep(Attribute{ReadSymbol()})}};
  in_.Expect(',');
  List dims;
  in_.List('[', ']', [&] {
    dims.push_back(ReadAxes('{', '}'));
    if (absl::StartsWith(in_.PeekWord(), "p")) in_.Word("a priority");
  });
  sharding.emplace_back("dims", program_.Keep(Attribute{std::move(dims)}));
  while (in_.Accept(',')) {
    const absl::string_view key = program_.Keep(in_.Word("replicated or unreduced"));
    in_.Expect('=');
    sharding.emplace_back(key, ReadAxes('{', '}'));
  }
  in_.Expect('>');
  return program_.Keep(Attribute{std::move(sharding)});
}

const Attribute* ValueReader::ReadShardings() {
  List shardings;
  in_.List('[', ']', [&] { shardings.push_back(ReadSharding()); });
  return program_.Keep(Attribute{std::move(shardings)});
}

const Attribute* ValueReader::ReadManualAxes() {
  List names;
  in_.List('{', '}', [&] { names.push_back(program_.Keep(Attribute{ReadString()})); });
  return program_.Keep(Attribute{std::move(names)});
}

const Attribute* ValueReader::AcceptShardyAttribute(absl::string_view kind) {
  if (kind == "mesh") return ReadMesh();
  if (kind == "sharding") return ReadSharding();
  const Attribute* attribute = nullptr;
  if (kind == "sharding_per_value" && in_.Accept('<')) attribute = ReadShardings();
  if (kind.empty() && in_.Accept("<manual_axes")) attribute = ReadManualAxes();
  if (attribute != nullptr) in_.Expect('>');
  return attribute;
}

}  // namespace hlojit::stablehlo
