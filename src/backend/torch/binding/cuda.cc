// CUDA's graphs and profiler. This addon links to libtorch_cuda, so it must wait until ops.cc's has loaded
// NVIDIA's libraries in their order.
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/autograd/profiler_kineto.h>

#include "node.h"

namespace {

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

// Calls a function, and lists what the device ran meanwhile, with times in nanoseconds.
Napi::Array profile(Info info) {
  using namespace torch::profiler::impl;
  const ProfilerConfig config(ProfilerState::KINETO);
  c10::cuda::device_synchronize();
  torch::autograd::profiler::prepareProfiler(config, {ActivityType::CUDA});
  torch::autograd::profiler::enableProfiler(config, {ActivityType::CUDA});
  info[0].As<Napi::Function>().Call({});
  c10::cuda::device_synchronize();
  const auto result = torch::autograd::profiler::disableProfiler();
  auto kernels = Napi::Array::New(info.Env());
  for (const auto& event : result->events()) {
    if (event.deviceType() != c10::kCUDA) continue;
    auto kernel = Napi::Object::New(info.Env());
    kernel.Set("name", event.name());
    kernel.Set("start", event.startNs() - result->trace_start_ns());
    kernel.Set("duration", event.durationNs());
    kernels.Set(kernels.Length(), kernel);
  }
  return kernels;
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
  auto define = [&](const char* name, auto body) { exports.Set(name, guarded(env, name, body)); };
  define("useSideStream", useSideStream);
  define("captureBegin", captureBegin);
  define("captureEnd", captureEnd);
  define("replay", replay);
  define("freeGraphs", freeGraphs);
  define("emptyCache", [](Info) { requireNoCapture(), c10::cuda::CUDACachingAllocator::emptyCache(); });
  define("peakMemory", [](Info) { return c10::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].peak; });
  define("profile", profile);
  return exports;
}

}  // namespace

NODE_API_MODULE(binding, init)
