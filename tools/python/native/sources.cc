#include "hlojit/tools/python/native/sources.h"

#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "hlojit/hlo/parser.h"
#include "hlojit/hlo/printer.h"
#include "hlojit/hlo/proto.h"
#include "hlojit/hlo/stablehlo.h"
#include "hlojit/tools/python/native/arrays.h"

namespace hlojit::python {
namespace {

struct ReadModule {
  static constexpr char kName[] = "hlojit.StableHlo";
  StableHlo module;
};

// The module's own shapes, with the dimensions in `dims`, a list of tuples.
std::vector<Shape> ArgumentShapes(const StableHlo& module, PyObject* dims) {
  std::vector<Shape> shapes = module.argument_shapes();
  if (dims == Py_None) return shapes;
  if (PyList_Size(dims) != std::ssize(shapes)) {
    Raise(PyExc_TypeError, absl::StrCat("wrong number of arguments, or of their shapes: expected ",
                                        shapes.size(), ", found ", PyList_Size(dims)));
  }
  for (Py_ssize_t i = 0; i < std::ssize(shapes); ++i) {
    PyArray_Dims sizes = {};
    if (PyArray_IntpConverter(PyList_GetItem(dims, i), &sizes) == NPY_FAIL) throw Raised();
    shapes[i] = shapes[i].WithDims(DimSpan(sizes.ptr, sizes.len));
    PyDimMem_FREE(sizes.ptr);
  }
  return shapes;
}

// [(dimensions, type)], with None for a token and for an unknown size.
Ref DescribeWithUnknowns(const std::vector<Shape>& shapes) {
  return List(shapes, [](const Shape& shape) {
    if (shape.is_token()) return Share(Py_None);
    const Ref dims = List(shape.dims(), [](int64_t size) {
      return size == kUnknownSize ? Share(Py_None) : Own(PyLong_FromLongLong(size));
    });
    return Own(Py_BuildValue("NO", PyList_AsTuple(dims.get()), Dtype(shape.type())));
  });
}

void Rename(Module& module, PyObject* parameters, PyObject* results) {
  const Computation& entry = *module.entry();
  Module::Config& config = module.config();
  std::vector<std::string>& names = config.result_names;
  names.resize(entry.root()->shape().Leaves().size());
  if (PyList_Size(parameters) != std::ssize(entry.parameters()) ||
      PyList_Size(results) + config.aliases.size() != names.size()) {
    Check(absl::UnimplementedError(
        "the module's parameters and results are not the function's tensors, "
        "so they cannot be named; is a variable passed twice?"));
  }
  for (Py_ssize_t i = 0; i < PyList_Size(parameters); ++i) {
    const std::string name(Contents(PyList_GetItem(parameters, i)));
    entry.parameter(i)->set_name(name);
    entry.parameter(i)->set_origin(std::make_shared<Origin>(Origin{name, {}, {.op_name = name}}));
  }
  for (Py_ssize_t i = 0; i < PyList_Size(results); ++i) {
    names[i] = std::string(Contents(PyList_GetItem(results, i)));
  }
  for (const Alias& alias : config.aliases) {
    names.at(alias.result_path.empty() ? 0 : alias.result_path[0]) =
        entry.parameters().at(alias.operand)->name();
  }
}

}  // namespace

Module TakeModule(PyObject* source) {
  PyObject *module = nullptr, *dims = nullptr;
  const char* name = nullptr;
  int is_proto = 0;
  Unpack(source, "OspO", &module, &name, &is_proto, &dims);
  if (PyCapsule_CheckExact(module)) {
    const StableHlo& read = Unbox<ReadModule>(module).module;
    const std::vector<Shape> shapes = ArgumentShapes(read, dims);
    return Value(WithoutGil([&] { return read.ToModule(shapes); }));
  }
  const absl::string_view contents = Contents(module);
  return Value(WithoutGil([&] {
    return is_proto ? ParseModuleProto(contents, name) : ParseModule(std::string(contents), name);
  }));
}

Ref ReadStableHlo(PyObject* arguments) {
  Py_buffer buffer;
  const char* name = nullptr;
  Unpack(arguments, "s*s", &buffer, &name);
  const absl::Cleanup release = [&] { PyBuffer_Release(&buffer); };
  const absl::string_view contents(static_cast<const char*>(buffer.buf), buffer.len);
  if (!IsStableHlo(contents)) return Share(Py_None);
  const StableHlo module = Value(WithoutGil([&] { return StableHlo::Parse(contents, name); }));
  return Own(PyTuple_Pack(3, Box(std::make_unique<ReadModule>(module)).get(),
                          DescribeWithUnknowns(module.argument_shapes()).get(),
                          DescribeWithUnknowns(module.result_shapes()).get()));
}

Ref ReturnedParameters(PyObject* arguments) {
  PyObject* source = nullptr;
  Unpack(arguments, "O", &source);
  const Module module = TakeModule(source);
  Instruction* root = module.entry()->root();
  return List(root->is(Opcode::kTuple) ? root->operands() : InstructionSpan(&root, 1),
              [](const Instruction* result) {
                while (result->is(Opcode::kReshape) || result->is(Opcode::kCopy) ||
                       result->is(Opcode::kConvert))
                  result = result->operand(0);
                return Share(result->is(Opcode::kParameter) ? Py_True : Py_False);
              });
}

Ref ToHlo(PyObject* arguments) {
  PyObject *source = nullptr, *parameters = nullptr, *results = nullptr;
  int as_proto = 0;
  Unpack(arguments, "Op|O!O!", &source, &as_proto, &PyList_Type, &parameters, &PyList_Type,
         &results);
  Module module = TakeModule(source);
  if (results != nullptr) Rename(module, parameters, results);
  return Bytes(as_proto != 0 ? Value(SerializeModuleProto(module)) : ToString(module));
}

}  // namespace hlojit::python
