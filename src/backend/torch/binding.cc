// A generic bridge from Node to libtorch: it finds an ATen op by name, converts the arguments by the op's
// schema and calls it boxed. It knows nothing of the model. A tensor crosses as an integer handle, which
// costs the garbage collector nothing and is freed explicitly.
//
// With BERT_DCA_CUDA it builds a second addon, which holds only the CUDA graph functions. That one links to
// libtorch_cuda, so it must wait until the first has loaded NVIDIA's libraries in their order.
//
// With BERT_DCA_GROUP it builds a third, only for training with several ranks. It adds the ops `group::*` over
// libtorch's distributed layer, which the first addon then calls like any other. USE_C10D_NCCL adds GPUs to it.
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
#ifdef BERT_DCA_GROUP
// PyTorch ships without Gloo's headers, so the build puts empty files in their place, and these are the names that
// libtorch's own header takes from them. ProcessGroupGloo holds them only by pointer, so its layout is the library's.
namespace gloo {
struct Context {
  void setTimeout(std::chrono::milliseconds);
};
namespace transport {
class Device;
class UnboundBuffer {};
}  // namespace transport
namespace rendezvous {
struct Store {
  virtual void set(const std::string&, const std::vector<char>&) = 0;
  virtual std::vector<char> get(const std::string&) = 0;
  virtual void wait(const std::vector<std::string>&) = 0;
  virtual void wait(const std::vector<std::string>&, const std::chrono::milliseconds&) = 0;
};
}  // namespace rendezvous
}  // namespace gloo
// Likewise for <nv/target>, which CUDA's headers want for half-precision arithmetic that is never called here.
#define NV_IF_ELSE_TARGET(condition, onDevice, ...) {__VA_ARGS__}
#include <netinet/in.h>
#include <torch/library.h>

#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#endif
#ifdef USE_C10D_NCCL
// PyTorch 2.11 has the first, and 2.16 only the second.
#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using c10d::ProcessGroupNCCL;
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using c10d::nccl2::ProcessGroupNCCL;
#endif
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

#ifdef BERT_DCA_GROUP
using std::chrono::milliseconds;

// Exchanges wait long, since a rank may be saving or downloading. Whether it lives is told apart by a pulse, which
// a thread exchanges over a second Gloo group with a short time limit. The pulse also carries a rank's last words.
struct Group {
  static constexpr int64_t wordsSize = 1024;
  static constexpr milliseconds pulseInterval{200};
  c10::intrusive_ptr<c10d::Backend> cpu, gpu, pulse;
  std::thread pulser;
  std::mutex mutex;
  std::condition_variable changed;
  // Set when this rank leaves: empty if its work is done.
  std::optional<std::string> lastWords;
  // Why the group cannot go on.
  std::string broken;

  void change(auto update) {
    std::lock_guard lock(mutex);
    update();
    changed.notify_all();
  }

  // Returns when all have left, and throws when one has failed.
  void beat() {
    const int size = pulse->getSize();
    for (int left = 0; left < size;) {
      // A row for each rank: whether it is leaving, then its words.
      std::vector rows{at::zeros({size, wordsSize}, at::kByte)};
      auto row = [&](int rank) { return static_cast<char*>(rows[0].data_ptr()) + rank * wordsSize; };
      if (std::unique_lock lock(mutex); changed.wait_for(lock, pulseInterval, [&] { return lastWords.has_value(); })) {
        *row(pulse->getRank()) = 1;
        lastWords->copy(row(pulse->getRank()) + 1, wordsSize - 2);
      }
      pulse->allreduce(rows)->wait();
      left = 0;
      for (int rank = 0; rank < size; left += *row(rank++)) {
        if (row(rank)[1]) throw std::runtime_error(row(rank) + 1);
      }
    }
  }

  void watch() try {
    beat();
  } catch (const std::exception& error) {
    change([&] { broken = error.what(); });
    // Or the GPU would wait for the lost rank, and the host for the GPU.
    if (gpu) try { gpu->abort(); } catch (...) {}
  }

  void check() {
    std::lock_guard lock(mutex);
    TORCH_CHECK(broken.empty(), broken);
  }

  // On a GPU it is the current stream that waits, and not the host.
  void sum(at::TensorList tensors) {
    check();
    std::vector<c10::intrusive_ptr<c10d::Work>> works;
    for (const auto& tensor : tensors) {
      std::vector one{tensor};
      works.push_back((tensor.is_cuda() ? gpu : cpu)->allreduce(one));
    }
    for (size_t index = 0; index < works.size(); index++) {
      if (!tensors[index].is_cuda()) {
        auto future = works[index]->getFuture();
        future->addCallback([this](c10::ivalue::Future&) { change([] {}); });
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return future->completed() || !broken.empty(); });
      }
      check();
      works[index]->wait();
    }
  }
};

// Neither is ever destroyed: a destructor would wait for exchanges that a lost rank will never answer.
c10::intrusive_ptr<c10d::Store>* store = nullptr;
Group* group = nullptr;

Group& joined() {
  TORCH_CHECK(group, "no group has been joined");
  return *group;
}

// Left to itself, the store listens on every interface.
int loopbackSocket(uint16_t port) {
  const int handle = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
  setsockopt(handle, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  TORCH_CHECK(bind(handle, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, strerror(errno));
  return handle;
}

void join(std::string host, int64_t port, bool hosting, bool loopback, std::string prefix, int64_t rank, int64_t size,
          bool nccl, int64_t patience, int64_t silence) {
  TORCH_CHECK(!group, "this process is already in a group");
  // libtorch's libuv server mixes its own copy of libuv with Node's, so the other is used where there still is one.
  c10d::TCPStoreOptions options{.port = static_cast<uint16_t>(port), .isServer = hosting, .waitWorkers = false,
                                .timeout = milliseconds(patience), .useLibUV = !hosting};
  if (!store && hosting && loopback) options.masterListenFd = loopbackSocket(options.port);
  if (!store) store = new c10::intrusive_ptr<c10d::Store>(c10::make_intrusive<c10d::TCPStore>(host, options));
  auto keys = [&](const char* name) { return c10::make_intrusive<c10d::PrefixStore>(prefix + name, *store); };
  auto gloo = [&](const char* name, int64_t limit) {
    using c10d::ProcessGroupGloo;
    return c10::make_intrusive<ProcessGroupGloo>(keys(name), rank, size, ProcessGroupGloo::Options::create_default(milliseconds(limit)));
  };
  auto fresh = std::make_unique<Group>();
  fresh->cpu = gloo("cpu", patience);
  fresh->pulse = gloo("pulse", silence);
#ifdef USE_C10D_NCCL
  if (nccl) {
    fresh->gpu = c10::make_intrusive<ProcessGroupNCCL>(keys("gpu"), rank, size);
    // While rank 0 saves, the others wait in the next step's sum, where NCCL would end them after ten minutes.
    fresh->gpu->setTimeout(milliseconds(patience));
  }
#endif
  group = fresh.release();
  group->pulser = std::thread(&Group::watch, group);
}

// With words, it stops the other ranks. Without, it waits until they leave too.
void leave(std::string words) {
  auto& left = joined();
  group = nullptr;
  left.change([&] { left.lastWords = words; });
  left.pulser.join();
  if (!left.broken.empty()) return;
  if (left.gpu) left.gpu->shutdown();
  left.cpu.reset(), left.gpu.reset(), left.pulse.reset();
}

TORCH_LIBRARY(group, ops) {
  ops.def("join", join);
  ops.def("sum", [](at::TensorList tensors) { joined().sum(tensors); });
  ops.def("check", [] { joined().check(); });
  ops.def("leave", leave);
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
#elif !defined(BERT_DCA_GROUP)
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
