#include "hlojit/tools/python/native/dlpack.h"

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "hlojit/tools/python/native/arrays.h"

namespace hlojit::python {
namespace {

// The layout of DLPack's DLTensor.
struct Tensor {
  std::byte* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* dims;
  const int64_t* strides;  // In elements. Null if dense and row-major.
  uint64_t byte_offset;
};

// And of DLManagedTensorVersioned.
struct VersionedTensor {
  uint32_t major_version;
  uint32_t minor_version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

constexpr int32_t kCpu = 1;
constexpr int32_t kPinnedCudaHost = 3;

// DLPack packs the types that are narrower than a byte, so they cannot be used in place.
ElementType TypeOf(const Tensor& tensor) {
  using enum ElementType;
  static constexpr std::pair<int, ElementType> kCodes[] = {
      {0, kS8},      {0, kS16},         {0, kS32},           {0, kS64},       {1, kU8},
      {1, kU16},     {1, kU32},         {1, kU64},           {2, kF16},       {2, kF32},
      {2, kF64},     {4, kBF16},        {5, kC64},           {5, kC128},      {6, kPred},
      {7, kF8E3M4},  {8, kF8E4M3},      {9, kF8E4M3B11FNUZ}, {10, kF8E4M3FN}, {11, kF8E4M3FNUZ},
      {12, kF8E5M2}, {13, kF8E5M2FNUZ}, {14, kF8E8M0FNU}};
  for (const auto& [code, type] : kCodes) {
    if (code == tensor.type_code && 8 * ByteWidth(type) == tensor.bits && tensor.lanes == 1) {
      return type;
    }
  }
  Raise(PyExc_TypeError, absl::StrCat("HLO has no array of DLPack's type ", tensor.type_code,
                                      " with ", tensor.lanes, " x ", tensor.bits, " bits"));
}

// A producer from before DLPack 1 takes no `max_version`. A later one needs it to give away an
// array that is read-only.
Ref Export(PyObject* producer) {
  const Ref method = Own(PyObject_GetAttrString(producer, "__dlpack__"));
  const Ref keywords = Own(Py_BuildValue("{s(ii)}", "max_version", 1, 1));
  PyObject* capsule = PyObject_Call(method.get(), Own(PyTuple_New(0)).get(), keywords.get());
  if (capsule != nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return Own(capsule);
  PyErr_Clear();
  return Own(PyObject_CallNoArgs(method.get()));
}

const Tensor& TensorIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    return *static_cast<const Tensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
  }
  const auto* versioned =
      static_cast<const VersionedTensor*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (versioned == nullptr) throw Raised();
  if (versioned->major_version != 1) {
    Raise(PyExc_BufferError,
          absl::StrCat("expected version 1 of DLPack, found ", versioned->major_version));
  }
  return versioned->tensor;
}

}  // namespace

Ref FromDlpack(PyObject* producer) {
  // The capsule is left unclaimed, so it frees the tensor itself, when the view lets go of it.
  Ref capsule = Export(producer);
  const Tensor& tensor = TensorIn(capsule.get());
  if (tensor.device_type != kCpu && tensor.device_type != kPinnedCudaHost) {
    Raise(PyExc_BufferError, "the array is not in the CPU's memory");
  }
  const ElementType type = TypeOf(tensor);
  DimVector strides = tensor.strides == nullptr
                          ? RowMajorStrides(DimSpan(tensor.dims, tensor.rank))
                          : DimVector(tensor.strides, tensor.strides + tensor.rank);
  for (int64_t& stride : strides) stride *= ByteWidth(type);
  Ref view = Own(PyArray_NewFromDescr(
      &PyArray_Type, reinterpret_cast<PyArray_Descr*>(Py_NewRef(Dtype(type))), tensor.rank,
      tensor.dims, strides.data(), tensor.data + tensor.byte_offset, 0, nullptr));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(view.get()), capsule.release()) < 0) {
    throw Raised();
  }
  return view;
}

}  // namespace hlojit::python
