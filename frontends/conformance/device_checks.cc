// The functions of a device's table, called as the executor calls them.
#include <algorithm>
#include <array>

#include "core/devices/registry.h"
#include "frontends/conformance/checks.h"

namespace tenon::conformance {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr size_t kSlack = 256;
constexpr size_t kMebibyte = size_t{1} << 20;

Bytes pattern(size_t size, int seed) {
  Bytes bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<uint8_t>((i + seed) % 251 + seed);
  return bytes;
}

void upload(Queue& queue, Bytes& bytes, const Block& block) {
  queue.copy(TENON_COPY_TO_DEVICE, bytes.data(), {block.get()}, bytes.size());
}

void download(Queue& queue, const Block& block, Bytes& bytes) {
  queue.copy(TENON_COPY_TO_HOST, bytes.data(), {block.get()}, bytes.size());
}

// Whether `actual` is `expected`, and if not, whether it is at least so from `begin` to `end`.
void expect_copied(const Bytes& actual, const Bytes& expected, size_t begin, size_t end,
                   const std::string& what) {
  if (!std::equal(&actual[begin], &actual[end], &expected[begin]))
    fail_case(FailureKind::kWrongResult, what, ": the bytes are not those that were copied");
  if (actual != expected) fail_case(FailureKind::kOverrun, what, ": other bytes have changed");
}

void check_copy(const Bench& bench, const Device& device, size_t offset, size_t size) {
  const std::string what = cat(size, " bytes at offset ", offset);
  bench.doing(what);
  Bytes whole = pattern(offset + size + kSlack, 1);
  Bytes part = pattern(size + kSlack, 2);
  Bytes whole_back(whole.size());
  Bytes part_back = pattern(part.size(), 3);
  const Block block = device.allocate(whole.size());
  Queue queue(device);
  upload(queue, whole, block);
  queue.wait();
  queue.copy(TENON_COPY_TO_DEVICE, part.data(), {block.get(), offset}, size);
  queue.wait();
  download(queue, block, whole_back);
  queue.wait();
  std::copy_n(part.begin(), size, &whole[offset]);
  expect_copied(whole_back, whole, offset, offset + size, "an upload of " + what);

  std::copy(&part_back[size], &part_back[size] + kSlack, &part[size]);
  queue.copy(TENON_COPY_TO_HOST, part_back.data(), {block.get(), offset}, size);
  queue.wait();
  expect_copied(part_back, part, 0, size, "a download of " + what);
}

}  // namespace

Verdict check_copies(const Bench& bench) {
  const Device& device = device_named(bench.device.name);
  for (const size_t size :
       {size_t{1}, size_t{7}, size_t{4096}, size_t{kLarge}, 3 * kMebibyte + 1}) {
    for (const size_t offset : {size_t{0}, device.alignment(), 1025 * device.alignment()})
      check_copy(bench, device, offset, size);
  }
  return {};
}

Verdict check_copies_within(const Bench& bench) {
  const Device& device = device_named(bench.device.name);
  for (const size_t size : {size_t{1}, size_t{4099}, 3 * kMebibyte + 1}) {
    const std::string what = cat("a copy of ", size, " bytes within the device");
    bench.doing(what);
    const size_t from = device.alignment();
    const size_t to = 3 * device.alignment();
    Bytes source = pattern(from + size + kSlack, 1);
    Bytes target = pattern(to + size + kSlack, 2);
    Bytes back(target.size());
    const Block source_block = device.allocate(source.size());
    const Block target_block = device.allocate(target.size());
    Queue queue(device);
    upload(queue, source, source_block);
    upload(queue, target, target_block);
    queue.copy_within({target_block.get(), to}, {source_block.get(), from}, size);
    download(queue, target_block, back);
    queue.wait();
    std::copy_n(&source[from], size, &target[to]);
    expect_copied(back, target, to, to + size, what);
  }
  return {};
}

Verdict check_queue_order(const Bench& bench) {
  const Device& device = device_named(bench.device.name);
  // A small copy after a large one is the likeliest to overtake it.
  constexpr std::array<size_t, 6> kSizes = {4 * kMebibyte, 64, kMebibyte, 4, 4096, 4 * kMebibyte};
  std::vector<Bytes> sent;
  std::vector<Bytes> received;
  for (const size_t size : kSizes) {
    sent.push_back(pattern(size, static_cast<int>(sent.size()) + 1));
    received.emplace_back(size);
  }
  Bytes later(kSizes.back());
  const Block block = device.allocate(kSizes.front());
  Queue queue(device);
  Queue other(device);
  queue.wait();
  for (size_t i = 0; i < sent.size(); ++i) {
    upload(queue, sent[i], block);
    download(queue, block, received[i]);
  }
  queue.wait();
  for (size_t i = 0; i < sent.size(); ++i) {
    if (received[i] == sent[i]) continue;
    fail_case(FailureKind::kOrdering, "after the wait, download ", i + 1, " of ", sent.size(),
              " does not hold the upload that was queued before it");
  }
  // Constants are uploaded on one queue, and read on others.
  upload(queue, sent[0], block);
  queue.wait();
  download(other, block, later);
  other.wait();
  if (later != sent[0])
    fail_case(FailureKind::kOrdering, "a queue does not see what another has finished");
  return {};
}

Verdict check_exhaustion(const Bench& bench) {
  const Device& device = device_named(bench.device.name);
  bench.doing("an allocation of 2^50 bytes");
  void* handle = nullptr;
  TenonError error{};
  const Status status = plugin_status(
      interposer().device_table().allocate(device.handle(), size_t{1} << 50, &handle, &error),
      error);
  if (!absl::IsResourceExhausted(status)) {
    fail_case(FailureKind::kAllocation, "an allocation of 2^50 bytes: expected ",
              "RESOURCE_EXHAUSTED, got ", status.ok() ? "OK" : status_text(status));
  }
  const Status afterwards = catching([&] { check_copy(bench, device, 0, 4096); });
  if (!afterwards.ok())
    fail_case(FailureKind::kAllocation, "after an allocation has failed: ", afterwards.message());
  return {};
}

Verdict check_memory_reuse(const Bench& bench) {
  const Device& device = device_named(bench.device.name);
  Bytes bytes = pattern(4096, 1);
  const auto use_block = [&](size_t size) {
    const Block block = device.allocate(size);
    Queue queue(device);
    upload(queue, bytes, block);
    queue.wait();
  };
  expect_no_leak(bench, [&] { use_block(kMebibyte); });

  // The process does not show the device's memory. So ask for more than there is, piece by piece.
  const auto memory = bench.device.capabilities.find("memory");
  if (memory == bench.device.capabilities.end()) return {};
  constexpr int kPieces = 32;
  const size_t piece = std::get<int64_t>(memory->second) / kPieces;
  for (int i = 0; i <= kPieces && piece >= bytes.size(); ++i) {
    bench.doing(cat("allocating and freeing ", piece, " bytes"));
    const Status status = catching([&] { use_block(piece); });
    if (status.ok()) continue;
    fail_case(i == 0 ? FailureKind::kAllocation : FailureKind::kLeak, "after ", i,
              " blocks were freed, 1/", kPieces,
              " of the advertised memory cannot be had: ", status_text(status));
  }
  return {};
}

}  // namespace tenon::conformance
