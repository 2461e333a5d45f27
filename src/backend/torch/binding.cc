// A generic bridge from Node to libtorch: it finds an ATen op by name, converts the arguments by the op's
// schema and calls it boxed. It knows nothing of the model. A tensor crosses as an integer handle, which
// costs the garbage collector nothing and is freed explicitly.
//
// With BERT_DCA_CUDA it builds a second addon, which holds only the CUDA graph functions. That one links to
// libtorch_cuda, so it must wait until the first has loaded NVIDIA's libraries in their order.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/AutogradState.h>
#include <c10/core/CPUAllocator.h>
#include <dlfcn.h>
#include <napi.h>
#include <sys/mman.h>
#include <torch/csrc/autograd/autograd.h>
#ifdef BERT_DCA_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#endif

namespace {

// Large CPU tensors get a heap of their own, on huge pages. glibc either unmaps them, so that every step
// faults them in again, or, when told to keep them, lets small blocks split the holes and grows without end.
class TensorHeap : public c10::Allocator {
  static constexpr size_t page = 4096, smallest = 8 * page, chunk = size_t{256} << 20;
  std::mutex mutex;
  std::map<char*, size_t> holes;
  std::unordered_map<void*, size_t> blocks;

  auto addHole(char* start, size_t size) {
    auto next = holes.lower_bound(start);
    if (next != holes.end() && start + size == next->first) size += next->second, next = holes.erase(next);
    if (next != holes.begin()) {
      if (auto before = std::prev(next); before->first + before->second == start) return before->second += size, before;
    }
    return holes.emplace_hint(next, start, size);
  }

  void* take(size_t size) {
    std::lock_guard lock(mutex);
    auto best = holes.end();
    for (auto hole = holes.begin(); hole != holes.end(); ++hole) {
      if (hole->second >= size && (best == holes.end() || hole->second < best->second)) best = hole;
    }
    if (best == holes.end()) {
      size_t length = std::max(size, chunk);
      void* fresh = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      TORCH_CHECK(fresh != MAP_FAILED, "out of memory while allocating ", size, " bytes");
      madvise(fresh, length, MADV_HUGEPAGE);
      best = addHole(static_cast<char*>(fresh), length);
    }
    // From the top, so that the hole keeps its key.
    char* start = best->first + (best->second -= size);
    if (best->second == 0) holes.erase(best);
    return blocks.emplace(start, size), start;
  }

  static void give(void* data) {
    std::lock_guard lock(get().mutex);
    auto block = get().blocks.extract(data);
    block ? void(get().addHole(static_cast<char*>(data), block.mapped())) : c10::GetDefaultCPUAllocator()->raw_deallocate(data);
  }

 public:
  // Never destroyed, since libtorch frees tensors while the process exits.
  static TensorHeap& get() {
    static auto* heap = new TensorHeap;
    return *heap;
  }
  c10::DataPtr allocate(size_t size) override {
    void* data = size < smallest ? c10::GetDefaultCPUAllocator()->raw_allocate(size) : take((size + page - 1) / page * page);
    return {data, data, &give, at::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &give; }
  void copy_data(void* to, const void* from, size_t size) const override { default_copy_data(to, from, size); }
  void trim() {
    std::lock_guard lock(mutex);
    for (auto [start, size] : holes) madvise(start, size, MADV_DONTNEED);
  }
};

using Info = const Napi::CallbackInfo&;

// Worker threads each have their own handles.
thread_local std::unordered_map<int64_t, at::Tensor> tensors;
// Far above any size or axis, so that a trace of calls can tell the two apart.
thread_local int64_t lastHandle = 1 << 30;

int64_t integer(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }
std::string text(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }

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

// Makes a JavaScript function of `body`, turning C++ exceptions into JavaScript ones.
template <typename Body>
Napi::Function guarded(Napi::Env env, const std::string& name, Body body) {
  return Napi::Function::New(env, [name, body](Info info) -> Napi::Value {
    try {
      if constexpr (std::is_void_v<decltype(body(info))>) return body(info), info.Env().Undefined();
      else if constexpr (std::is_base_of_v<Napi::Value, decltype(body(info))>) return body(info);
      else return toJs(info.Env(), body(info));
    } catch (const c10::Error& error) {
      throw Napi::Error::New(info.Env(), name + ": " + error.what_without_backtrace());
    } catch (const std::exception& error) {
      throw Napi::Error::New(info.Env(), name + ": " + error.what());
    }
  });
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
at::Tensor borrow(Info info) {
  auto array = info[0].As<Napi::TypedArray>();
  auto shape = each(info[1], integer);
  auto type = static_cast<at::ScalarType>(integer(info[2]));
  TORCH_CHECK(c10::multiply_integers(shape) * c10::elementSize(type) == array.ByteLength(), "the sizes differ");
  return at::from_blob(static_cast<char*>(array.ArrayBuffer().Data()) + array.ByteOffset(), shape, type);
}

#ifdef BERT_DCA_CUDA
// Plain pointers, so that no graph's destructor runs at exit, when CUDA may already have shut down.
thread_local std::map<int64_t, at::cuda::CUDAGraph*> graphs;
thread_local at::cuda::CUDAGraph* capturing = nullptr;
thread_local std::optional<c10::MempoolId_t> pool;
// Ids are never reused, so a stale one is an error and not another graph.
thread_local int64_t lastGraph = 0;

void requireNoCapture() { TORCH_CHECK(!capturing, "a capture is under way"); }

void useSideStream(Info) {
  if (c10::cuda::getCurrentCUDAStream() != c10::cuda::getDefaultCUDAStream()) return;
  // The new stream does not wait for what the default one has queued.
  c10::cuda::device_synchronize();
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool());
}

// A graph whose capture fails is leaked on purpose: the allocator and the generator may still point to it.
void captureBegin(Info) {
  requireNoCapture();
  c10::cuda::device_synchronize();
  if (!pool) pool = at::cuda::graph_pool_handle();
  auto* graph = new at::cuda::CUDAGraph;
  graph->capture_begin(*pool, cudaStreamCaptureModeThreadLocal);
  capturing = graph;
}

int64_t captureEnd(Info) {
  TORCH_CHECK(capturing, "no capture is under way");
  auto* graph = std::exchange(capturing, nullptr);
  graph->capture_end();
  graphs.emplace(++lastGraph, graph);
  return lastGraph;
}

void replay(Info info) {
  auto found = graphs.find(integer(info[0]));
  TORCH_CHECK(found != graphs.end(), "the graph was freed or never captured");
  found->second->replay();
}

// All together, since graphs of one pool share memory, cuBLAS's workspace included.
void freeGraphs(Info) {
  requireNoCapture();
  auto freed = std::exchange(graphs, {});
  // The allocator refuses a pool whose last graph has gone.
  pool.reset();
  // A replay may still be running. On a broken device this throws, where a destructor would abort.
  if (!freed.empty()) c10::cuda::device_synchronize();
  for (auto [id, graph] : freed) delete graph;
}
#endif

Napi::Object init(Napi::Env env, Napi::Object exports) {
  auto define = [&](const char* name, auto body) { exports.Set(name, guarded(env, name, body)); };
#ifdef BERT_DCA_CUDA
  define("useSideStream", useSideStream);
  define("captureBegin", captureBegin);
  define("captureEnd", captureEnd);
  define("replay", replay);
  define("freeGraphs", freeGraphs);
  define("emptyCache", [](Info) { requireNoCapture(), c10::cuda::CUDACachingAllocator::emptyCache(); });
#else
  c10::SetCPUAllocator(&TensorHeap::get());
  define("findOp", findOp);
  define("borrow", borrow);
  define("free", [](Info info) { for (auto handle : each(info[0], integer)) tensors.erase(handle); });
  define("liveTensors", [](Info) { return static_cast<int64_t>(tensors.size()); });
  define("shape", [](Info info) { return tensor(info[0]).sizes().vec(); });
  define("scalarType", [](Info info) { return static_cast<int64_t>(tensor(info[0]).scalar_type()); });
  define("grad", [](Info info) {
    // Backward runs on the calling thread and its stream, as CUDA graph capture needs.
    c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
    return torch::autograd::grad({tensor(info[0])}, each(info[1], tensor), {tensor(info[2])});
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
  define("allowCudnnTf32", [](Info info) { at::globalContext().setAllowTF32CuDNN(info[0].ToBoolean()); });
#endif
  return exports;
}

}  // namespace

NODE_API_MODULE(binding, init)
