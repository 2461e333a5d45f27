// A generic bridge from Node to libtorch: it finds an ATen op by name, converts the arguments by the op's
// schema and calls it boxed. It knows nothing of the model. A tensor crosses as an integer handle, which
// costs the garbage collector nothing and is freed explicitly.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/AutogradState.h>
#include <dlfcn.h>
#include <torch/csrc/autograd/autograd.h>

#include "heap.h"
#include "node.h"

namespace {

// Worker threads each have their own handles.
thread_local std::unordered_map<int64_t, at::Tensor> tensors;
// Far above any size or axis, so that a trace of calls can tell the two apart.
thread_local int64_t lastHandle = 1 << 30;

const at::Tensor& tensor(Napi::Value handle) {
  auto found = tensors.find(integer(handle));
  TORCH_CHECK(found != tensors.end(), "a tensor was used after it was freed");
  return found->second;
}

template <typename Convert>
auto each(Napi::Value value, Convert convert) {
  auto array = value.As<Napi::Array>();
  std::vector<std::decay_t<decltype(convert(value))>> items;
  for (uint32_t i = 0, length = array.Length(); i < length; i++) items.push_back(convert(array.Get(i)));
  return items;
}

c10::IValue fromJs(Napi::Value value, const c10::TypePtr& type) {
  switch (type->kind()) {
    case c10::TypeKind::OptionalType:
      return value.IsNull() ? c10::IValue() : fromJs(value, type->containedType(0));
    case c10::TypeKind::TensorType: return tensor(value);
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType: return integer(value);
    case c10::TypeKind::FloatType: return value.As<Napi::Number>().DoubleValue();
    case c10::TypeKind::BoolType: return value.As<Napi::Boolean>().Value();
    case c10::TypeKind::StringType: return text(value);
    case c10::TypeKind::DeviceObjType: return c10::Device(text(value));
    case c10::TypeKind::NumberType: {
      // A whole number stays one, so that it doesn't promote an integer tensor.
      double number = value.As<Napi::Number>().DoubleValue();
      bool whole = std::trunc(number) == number && std::abs(number) <= 0x1p53;
      return whole ? c10::IValue(static_cast<int64_t>(number)) : c10::IValue(number);
    }
    case c10::TypeKind::ListType: {
      auto element = type->containedType(0);
      c10::impl::GenericList list(element);
      for (auto& item : each(value, [&](Napi::Value item) { return fromJs(item, element); })) list.push_back(item);
      return list;
    }
    default: TORCH_CHECK(false, "arguments of type ", type->str(), " are not supported");
  }
}

Napi::Value toJs(Napi::Env env, const c10::IValue& value);

Napi::Value toJsArray(Napi::Env env, c10::ArrayRef<c10::IValue> values) {
  auto array = Napi::Array::New(env, values.size());
  for (uint32_t i = 0; i < values.size(); i++) array.Set(i, toJs(env, values[i]));
  return array;
}

Napi::Value toJs(Napi::Env env, const c10::IValue& value) {
  if (value.isTensor() && value.toTensor().defined()) {
    tensors.emplace(++lastHandle, value.toTensor());
    return Napi::Number::New(env, lastHandle);
  }
  if (value.isList()) return toJsArray(env, value.toListRef());
  if (value.isBool()) return Napi::Boolean::New(env, value.toBool());
  if (value.isScalar()) return Napi::Number::New(env, value.toScalar().toDouble());
  return env.Null();
}

// Keyword arguments are given by position too; `undefined` takes the schema's default.
Napi::Function findOp(Info info) {
  auto name = text(info[0]);
  auto op = c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), text(info[1]).c_str());
  return guarded(info.Env(), name, [op](Info call) {
    torch::jit::Stack stack;
    for (const auto& argument : op.schema().arguments()) {
      auto given = call[stack.size()];
      TORCH_CHECK(!given.IsUndefined() || argument.default_value(), "argument ", argument.name(), " is missing");
      stack.push_back(given.IsUndefined() ? *argument.default_value() : fromJs(given, argument.type()));
    }
    op.callBoxed(stack);
    return stack.size() == 1 ? toJs(call.Env(), stack[0]) : toJsArray(call.Env(), stack);
  });
}

// A CPU tensor over a typed array's own memory: copy to or from it at once, then free it.
Napi::Value borrow(Info info) {
  auto array = info[0].As<Napi::TypedArray>();
  auto shape = each(info[1], integer);
  auto type = static_cast<at::ScalarType>(integer(info[2]));
  TORCH_CHECK(c10::multiply_integers(shape) * c10::elementSize(type) == array.ByteLength(), "the sizes differ");
  return toJs(info.Env(), at::from_blob(static_cast<char*>(array.ArrayBuffer().Data()) + array.ByteOffset(), shape, type));
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
  auto define = [&](const char* name, auto body) { exports.Set(name, guarded(env, name, body)); };
  c10::SetCPUAllocator(&TensorHeap::get());
  define("findOp", findOp);
  define("borrow", borrow);
  define("free", [](Info info) { for (auto handle : each(info[0], integer)) tensors.erase(handle); });
  define("liveTensors", [](Info) { return static_cast<int64_t>(tensors.size()); });
  define("shape", [](Info info) { return toJs(info.Env(), tensor(info[0]).sizes().vec()); });
  define("scalarType", [](Info info) { return static_cast<int64_t>(tensor(info[0]).scalar_type()); });
  define("sharesMemory", [](Info info) { return tensor(info[0]).is_alias_of(tensor(info[1])); });
  define("grad", [](Info info) {
    // Backward runs on the calling thread and its stream, as CUDA graph capture needs.
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    return toJs(info.Env(), torch::autograd::grad({tensor(info[0])}, each(info[1], tensor), {tensor(info[2])}));
  });
  define("seed", [](Info info) {
    auto generator = at::globalContext().defaultGenerator(c10::Device(text(info[0])));
    generator.set_current_seed(integer(info[1]));
  });
  define("threads", [](Info) { return static_cast<int64_t>(at::get_num_threads()); });
  define("trimHeap", [](Info) { TensorHeap::get().trim(); });
  define("loadLibrary", [](Info info) { TORCH_CHECK(dlopen(text(info[0]).c_str(), RTLD_LAZY | RTLD_GLOBAL), dlerror()); });
  define("initCuda", [](Info) { at::globalContext().lazyInitDevice(at::kCUDA); });
  define("allowCudnnAttention", [](Info info) { at::globalContext().setSDPUseCuDNN(info[0].ToBoolean()); });
  define("allowTf32", [](Info info) {
    at::globalContext().setAllowTF32CuDNN(info[0].ToBoolean());
    at::globalContext().setAllowTF32CuBLAS(info[0].ToBoolean());
  });
  return exports;
}

}  // namespace

NODE_API_MODULE(binding, init)
