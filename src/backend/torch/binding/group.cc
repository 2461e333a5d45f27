// Adds the ops `group::*` over libtorch's distributed layer, which ops.cc's addon then calls like any other. It is
// built only for training with several ranks. USE_C10D_NCCL adds GPUs to it.
#include <ATen/core/dispatch/Dispatcher.h>

#include "node.h"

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
#include <c10/util/ScopeExit.h>
#include <netinet/in.h>
#include <torch/library.h>

#include <iostream>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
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
    // PyTorch 2.10's Gloo announces each connection on standard output, which is kept for results.
    auto restore = c10::make_scope_exit([kept = std::cout.rdbuf(nullptr)] { std::cout.rdbuf(kept); });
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

Napi::Object init(Napi::Env, Napi::Object exports) { return exports; }

}  // namespace

NODE_API_MODULE(binding, init)
