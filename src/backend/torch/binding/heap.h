#pragma once
#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <map>
#include <mutex>
#include <unordered_map>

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
